/* Counts by symbol, for link orders. They need no debug info, so prebuilt static libraries get their places too. */
#include <string.h>

#include "pgo/builder.h"

typedef struct {
    ProfileSymbol symbol;
    const char *current_caller; /* rows come by caller, so only one caller's calls are being summed at a time */
    uint64_t current_calls;
} Tally;

typedef struct {
    Builder *builder;
    GHashTable *tallies; /* a piece's number to Tally */
    SymPiece piece;      /* the last that was looked up */
    size_t number;
} Symbols;

static bool move_to(Symbols *symbols, uint64_t address)
{
    if (address >= symbols->piece.begin && address < symbols->piece.end)
        return true;
    if (!sym_index_find_piece(symbols->builder->index, address, &symbols->number))
        return false;
    symbols->piece = sym_index_piece(symbols->builder->index, symbols->number);
    return true;
}

static Tally *current_tally(Symbols *symbols)
{
    const SymPiece *piece = &symbols->piece;
    Tally *tally = g_hash_table_lookup(symbols->tallies, GSIZE_TO_POINTER(symbols->number));
    if (!tally) {
        tally = g_new0(Tally, 1);
        tally->symbol = (ProfileSymbol){piece->symbol, builder_name(symbols->builder, piece->function),
                                        .size = piece->end - piece->begin, .caller = ""};
        g_hash_table_insert(symbols->tallies, GSIZE_TO_POINTER(symbols->number), tally);
    }
    return tally;
}

static void add_time(Symbols *symbols, CountKind kind)
{
    size_t length = 0;
    const CountRow *rows = counts_rows(symbols->builder->counts, kind, &length);
    for (size_t i = 0; i < length; i++) {
        const CountRow *row = &rows[i];
        if (!move_to(symbols, row->from) || row->to < row->from || row->to >= symbols->piece.end)
            continue;
        ProfileSymbol *symbol = &current_tally(symbols)->symbol;
        uint64_t bytes = row->to - row->from + MAX(row->to_length, 1);
        symbol->total = saturating_add(symbol->total, saturating_multiply(row->count, bytes));
    }
}

static void add_callers(Symbols *callers)
{
    Symbols callees = *callers;
    size_t length = 0;
    const CountRow *rows = counts_rows(callers->builder->counts, COUNT_BRANCH, &length);
    for (size_t i = 0; i < length; i++) {
        const CountRow *row = &rows[i];
        if (!move_to(callers, row->from) || (row->to >= callers->piece.begin && row->to < callers->piece.end) ||
            !move_to(&callees, row->to) || row->to != callees.piece.begin || !callees.piece.is_entry)
            continue;
        Tally *callee = current_tally(&callees);
        const char *caller = builder_name(callers->builder, callers->piece.function);
        callee->current_calls =
            saturating_add(caller == callee->current_caller ? callee->current_calls : 0, row->count);
        callee->current_caller = caller;
        if (callee->current_calls > callee->symbol.calls) {
            callee->symbol.calls = callee->current_calls;
            callee->symbol.caller = caller;
        }
    }
}

void builder_add_symbols(Builder *builder)
{
    g_autoptr(GHashTable) tallies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Symbols symbols = {builder, .tallies = tallies};
    add_time(&symbols, COUNT_RANGE);
    add_time(&symbols, COUNT_POINT);
    add_callers(&symbols);
    GHashTableIter each;
    g_hash_table_iter_init(&each, tallies);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const ProfileSymbol *symbol = &((Tally *)value)->symbol;
        if (symbol->total && *symbol->name && !strpbrk(symbol->name, "\r\n"))
            profile_add_symbol(builder->profile, symbol, 1);
    }
}
