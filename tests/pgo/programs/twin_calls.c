/* Two paths end in calls through the same pointer, of which the compiler keeps one. */
__attribute__((noinline)) int compare(int length, const unsigned char *key)
{
    return key[length] - key[0];
}

__attribute__((noinline)) int search(unsigned char *cell, int (*order)(int, const unsigned char *))
{
    int result = 0, length = cell[0];
    if (length < 100) {
        cell[9] = 1;
        result = order(length, cell + 1);
    } else {
        length = length * 3 + cell[1];
        result = order(length, cell + 2);
    }
    return result * cell[3];
}

int main(int argc, char **argv)
{
    int sum = 0;
    for (int i = 0; i < argc; i++)
        sum += search((unsigned char *)argv[i], compare);
    return sum;
}
