static volatile long sink;

void plugin_run(void)
{
    for (int i = 0; i < 3000000; i++)
        sink++;
}
