/* Damages an index, as a failing disk or a subverted indexer might. */
#include "sym_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static GBytes *sound;
    if (!sound) {
        g_autoptr(GBytes) program = sym_fuzz_seed("shapes");
        sound = sym_fuzz_index(program, NULL);
    }
    g_autoptr(GBytes) damaged = sym_fuzz_damage(sound, 0, data, size);
    g_autoptr(SymIndex) index = sym_index_from_bytes(damaged, NULL);
    if (index)
        sym_fuzz_read_all(index);
    return 0;
}
