#include "service/gains/function_entry.h"

#include <string.h>

#include "base/spelling.h"

#define KEEP_WHOLE "mark it __attribute__((noinline)), and for GCC noipa, or choose another function"

typedef struct {
    const SymIndex *index;
    const char *wanted;
    GHashTable *verdicts; /* a name's number, to whether it is the wanted one */
} Search;

static bool is_called(const char *name, const char *wanted)
{
    return g_str_has_prefix(name, wanted) && (!name[strlen(wanted)] || name[strlen(wanted)] == '(');
}

static bool is_wanted(const Search *search, const SymFrame *frame)
{
    gpointer number = GUINT_TO_POINTER(frame->name_number), verdict;
    if (!g_hash_table_lookup_extended(search->verdicts, number, NULL, &verdict)) {
        verdict = GINT_TO_POINTER(is_called(frame->function, search->wanted) ||
                                  is_called(sym_index_demangled(search->index, frame->name_number), search->wanted));
        g_hash_table_insert(search->verdicts, number, verdict);
    }
    return verdict;
}

/* Sets *is_own to whether the piece is the wanted function's. */
static bool check_piece(const Search *search, SymPiece piece, bool *is_own, GError **error)
{
    SymFrame frames[SYM_MAX_FRAMES];
    *is_own = false;
    for (SymSpan span = {0, piece.begin}; span.end < piece.end;) {
        size_t depth = sym_index_lookup(search->index, span.end, frames, &span);
        for (size_t i = 0; i + 1 < depth; i++)
            if (is_wanted(search, &frames[i]))
                return error_fail(error, ANNEAL_ERROR_INVALID, KEEP_WHOLE,
                                  "%s is inlined in %s, so some of its calls would go uncounted", search->wanted,
                                  sym_index_demangled(search->index, frames[depth - 1].name_number));
        *is_own |= depth && is_wanted(search, &frames[depth - 1]);
    }
    return true;
}

static bool fail_to_find(const SymIndex *index, const char *function, GError **error)
{
    size_t count = sym_index_piece_count(index);
    g_autofree const char **names = g_new0(const char *, count + 1);
    for (size_t i = 0; i < count; i++)
        names[i] = sym_index_piece(index, i).function;
    g_autofree char *remedy = spelling_suggest(function, names, "give its name as `nm -C` prints it");
    return error_fail(error, ANNEAL_ERROR_INVALID, remedy, "the build has no function %s", function);
}

bool function_entry_find(const SymIndex *index, const char *function, uint64_t *address, GError **error)
{
    if (sym_index_info(index)->detail < SYM_DETAIL_LINES)
        return error_fail(error, ANNEAL_ERROR_INVALID, "register a build that was compiled with -g",
                          "a symbol table cannot tell whether %s is inlined", function);
    g_autoptr(GHashTable) verdicts = g_hash_table_new(NULL, NULL);
    const Search search = {index, function, verdicts};
    unsigned entries = 0;
    for (size_t i = 0; i < sym_index_piece_count(index); i++) {
        const SymPiece piece = sym_index_piece(index, i);
        bool is_own;
        if (!check_piece(&search, piece, &is_own, error))
            return false;
        if (is_own && piece.is_entry) {
            *address = piece.begin;
            entries++;
        }
    }
    if (entries > 1)
        return error_fail(error, ANNEAL_ERROR_INVALID, "name one overload with its parameters; or " KEEP_WHOLE,
                          "the build has %u functions or copies called %s", entries, function);
    return entries || fail_to_find(index, function, error);
}
