/* Compresses a file at several levels, and checks that it decompresses. */
#include <stdio.h>
#include <string.h>
#include <zstd.h>

enum { MAX_BYTES = 8 << 20 };

int main(int argc, char **argv)
{
    static char original[MAX_BYTES], packed[ZSTD_COMPRESSBOUND(MAX_BYTES)], unpacked[MAX_BYTES];
    static const int levels[] = {1, 1, 3, 3, 3, 5, 7, 9};
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!file)
        return 2;
    size_t size = fread(original, 1, sizeof original, file);
    fclose(file);
    for (size_t i = 0; i < sizeof levels / sizeof *levels; i++) {
        size_t packed_size = ZSTD_compress(packed, sizeof packed, original, size, levels[i]);
        for (int reader = 0; reader < 3; reader++) {
            if (ZSTD_decompress(unpacked, sizeof unpacked, packed, packed_size) != size)
                return 1;
        }
        printf("level %d: %zu\n", levels[i], packed_size);
    }
    return memcmp(original, unpacked, size) != 0;
}
