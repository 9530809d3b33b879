long library_step(long value);

long library_step(long value)
{
    return value * 3 + 1;
}
