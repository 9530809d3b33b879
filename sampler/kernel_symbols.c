#include "sampler/kernel_symbols.h"

#include <stdio.h>
#include <string.h>

#include "base/bisect.h"

/* Modules and BPF programs come and go, so an address outside the kernel's own code renews an older list. */
static const gint64 FRESH_FOR = 5 * G_TIME_SPAN_MINUTE;

typedef struct {
    uint64_t address;
    const char *name;
} Symbol;

struct KernelSymbols {
    GArray *sorted; /* Symbol */
    GStringChunk *names;
    uint64_t own_code_end;
    gint64 read_at; /* monotonic; 0 if never */
};

KernelSymbols *kernel_symbols_new(void)
{
    KernelSymbols *symbols = g_new0(KernelSymbols, 1);
    symbols->sorted = g_array_new(FALSE, FALSE, sizeof(Symbol));
    symbols->names = g_string_chunk_new(1 << 16);
    return symbols;
}

void kernel_symbols_free(KernelSymbols *symbols)
{
    if (!symbols)
        return;
    g_array_unref(symbols->sorted);
    g_string_chunk_free(symbols->names);
    g_free(symbols);
}

static gint by_address(gconstpointer left, gconstpointer right)
{
    const Symbol *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

/* A line is an address, a type and a name, and for a module a tab and its name. */
static void add_line(KernelSymbols *symbols, const char *line)
{
    char *rest;
    uint64_t address = strtoull(line, &rest, 16);
    if (!address || strlen(rest) < 4 || !strchr("tTwW", rest[1]))
        return;
    const char *name = rest + 3;
    if (g_str_has_prefix(name, "__pfx_")) /* the padding before a function */
        return;
    Symbol symbol = {address, g_string_chunk_insert_len(symbols->names, name, (gssize)strcspn(name, "\t\n"))};
    g_array_append_val(symbols->sorted, symbol);
    if (strcmp(symbol.name, "_etext") == 0)
        symbols->own_code_end = address;
}

static void read_all(KernelSymbols *symbols)
{
    symbols->read_at = g_get_monotonic_time();
    g_array_set_size(symbols->sorted, 0);
    g_string_chunk_clear(symbols->names);
    FILE *file = fopen("/proc/kallsyms", "re");
    if (!file)
        return;
    for (char line[1024]; fgets(line, sizeof line, file);)
        add_line(symbols, line);
    fclose(file);
    g_array_sort(symbols->sorted, by_address);
}

const char *kernel_symbols_name(KernelSymbols *symbols, uint64_t address)
{
    if (!symbols->read_at || (symbols->sorted->len && address > symbols->own_code_end &&
                              g_get_monotonic_time() - symbols->read_at > FRESH_FOR))
        read_all(symbols);
    guint low = BISECT(Symbol, symbols->sorted, address, address);
    return low ? g_array_index(symbols->sorted, Symbol, low - 1).name : NULL;
}
