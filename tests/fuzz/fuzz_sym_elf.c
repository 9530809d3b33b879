/* Damages ELF files and their DWARF: sections, relocations, line tables, ranges, DIEs and a package's index. */
#include <stdlib.h>

#include "sym_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* The last file of each is the one that is damaged. */
    static const char *const names[][2] = {{"shapes"}, {"dwarf4.o"}, {"compressed.o"}, {"split", "split.dwp"}};
    static GBytes *seeds[G_N_ELEMENTS(names)][2];
    if (size == 0)
        return 0;
    size_t choice = data[0] % G_N_ELEMENTS(names);
    GBytes **files = seeds[choice];
    for (size_t i = 0; i < 2 && names[choice][i]; i++)
        files[i] = files[i] ? files[i] : sym_fuzz_seed(names[choice][i]);

    g_autoptr(GBytes) damaged = sym_fuzz_damage(files[files[1] != NULL], 16, data + 1, size - 1);
    g_autoptr(GBytes) bytes = files[1] ? sym_fuzz_index(files[0], damaged) : sym_fuzz_index(damaged, NULL);
    g_autoptr(SymIndex) index = bytes ? sym_index_from_bytes(bytes, NULL) : NULL;
    if (index)
        sym_fuzz_read_all(index);
    else if (bytes || size == 1)
        abort(); /* what was written must open, and a seed as it is must index */
    return 0;
}
