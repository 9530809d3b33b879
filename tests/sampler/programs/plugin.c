static volatile long sink;

/* With PADDED, the function lies some pages from each end of the library's code. */
#ifdef PADDED
#define PADDING __asm__(".text; .skip 16384");
#else
#define PADDING
#endif

PADDING

void plugin_run(void)
{
    for (int i = 0; i < 3000000; i++)
        sink++;
}

PADDING
