/* Looks like V8 MAJOR.4 with compressed pointers, and spins for a moment. */
#include <time.h>

#ifndef MAJOR
#define MAJOR 99
#endif

int major __asm__("_ZN2v88internal7Version6major_E") = MAJOR;
int minor __asm__("_ZN2v88internal7Version6minor_E") = 4;
int tagged_size_log2 __asm__("v8dbg_TaggedSizeLog2") = 2;

__asm__(".text; .skip 5000000");

int main(void)
{
    while (clock() < CLOCKS_PER_SEC / 10) {
    }
    return 0;
}
