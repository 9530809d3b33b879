#include "sampler/runtimes/go.h"

#include <bpf_runtimes/go_shared.h>
#include <string.h>

#include "sampler/unwind/readers.h"

enum { PUSH_RBP = 0x55 };

typedef struct {
    Elf *elf;
    const ElfImage *image;
    GoFacts *facts;
} Search;

static void note_switch(const char *name, uint64_t start, uint64_t end, void *data)
{
    static const char *const names[GO_SWITCHES] = {[GO_SYSTEMSTACK] = "runtime.systemstack",
                                                   [GO_ASMCGOCALL] = "runtime.asmcgocall",
                                                   [GO_CGOCALLBACK] = "runtime.cgocallback",
                                                   [GO_MORESTACK] = "runtime.morestack"};
    const Search *search = data;
    GoSwitch which = 0;
    while (which < GO_SWITCHES && strcmp(name, names[which]) != 0)
        which++;
    uint64_t offset;
    if (which == GO_SWITCHES || search->facts->switches[which].size ||
        !elf_image_offset_of(search->image, start, &offset))
        return;
    search->facts->switches[which].offset = offset;
    search->facts->switches[which].size = end - start;
    uint8_t first_byte;
    if (which == GO_SYSTEMSTACK && runtime_read_file(search->elf, start, &first_byte, sizeof first_byte))
        search->facts->is_frameless = first_byte != PUSH_RBP;
}

static FactsState examine(Elf *elf, const ElfImage *image, RuntimeFacts *facts, GError **error)
{
    GElf_Shdr table;
    uint64_t text;
    if (!go_table_find(elf, &table, &text))
        return FACTS_NONE;
    const Elf_Data *bytes =
        elf_getdata_rawchunk(elf, (int64_t)table.sh_offset, MIN(table.sh_size, MAX_SECTION_BYTES), ELF_T_BYTE);
    Search search = {elf, image, RUNTIME_OVERLAY(GoFacts, facts->words)};
    if (bytes && go_visit_stack_switches(cursor_new(bytes->d_buf, bytes->d_size), text, note_switch, &search))
        return FACTS_READY;
    error_set(error, ANNEAL_ERROR_INVALID, NULL, "its table of functions is not that of Go 1.18 to 1.26");
    return FACTS_NONE;
}

const Runtime go_runtime = {.examine = examine};
