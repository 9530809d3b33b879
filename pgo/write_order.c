/* The order in which a linker should lay out the functions that ran: each after its most frequent caller, and the
 * chains that this makes by heat per byte. It is the call-chain clustering of Ottoni and Maher (CGO 2017). */
#include <string.h>

#include "pgo/writers.h"

enum {
    CHAIN_MAX_BYTES = 1 << 20,
    /* A function does not join a chain if that would make the chain this many times cooler. */
    CHAIN_MAX_DILUTION = 8,
};

typedef struct Function {
    const char *name;
    GPtrArray *symbols; /* ProfileSymbol */
    const ProfileSymbol *most_called;
    struct Function *next;   /* in its chain */
    struct Function *leader; /* itself if it starts its chain, else a function earlier in it */
    /* Of the whole chain, in its first function. */
    struct Function *last;
    double total, size;
} Function;

static void function_free(void *function)
{
    g_ptr_array_unref(((Function *)function)->symbols);
    g_free(function);
}

typedef struct {
    GPtrArray *list;     /* Function */
    GHashTable *by_name; /* the profile's copy of a name to Function */
} Functions;

static void add_symbol(Functions *functions, const ProfileSymbol *symbol)
{
    /* The compiler has put this part away from the hot code on purpose. */
    if (strstr(symbol->name, ".cold"))
        return;
    Function *function = g_hash_table_lookup(functions->by_name, symbol->function);
    if (!function) {
        function = g_new(Function, 1);
        *function = (Function){symbol->function, g_ptr_array_new(), symbol, .leader = function, .last = function};
        g_ptr_array_add(functions->list, function);
        g_hash_table_insert(functions->by_name, (char *)function->name, function);
    }
    g_ptr_array_add(function->symbols, (ProfileSymbol *)symbol);
    if (symbol->calls > function->most_called->calls)
        function->most_called = symbol;
    function->total += (double)symbol->total;
    function->size += (double)MAX(symbol->size, 1);
}

static Function *chain_of(Function *function)
{
    while (function->leader != function)
        function = function->leader = function->leader->leader;
    return function;
}

static void join_caller(const Functions *functions, Function *function)
{
    Function *caller = g_hash_table_lookup(functions->by_name, function->most_called->caller);
    Function *chain = caller ? chain_of(caller) : function;
    double total = chain->total + function->total, size = chain->size + function->size;
    if (chain == function || size > CHAIN_MAX_BYTES || total / size * CHAIN_MAX_DILUTION < chain->total / chain->size)
        return;
    chain->last->next = function;
    chain->last = function->last;
    chain->total = total;
    chain->size = size;
    function->leader = chain;
}

static int densest_first(const void *left, const void *right)
{
    const Function *a = *(Function *const *)left, *b = *(Function *const *)right;
    int order = COMPARE(b->total / b->size, a->total / a->size);
    return order ? order : strcmp(a->name, b->name);
}

static void print_symbol(GString *out, const char *name, unsigned variant)
{
    if (variant == ORDER_SYMBOLS) {
        g_string_append_printf(out, "%s\n", name);
        return;
    }
    /* Any other character could be a wildcard, or a script's syntax. */
    if (name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.$")])
        return;
    /* Compilers put a word before the name of a section whose use they know. */
    if (variant == ORDER_SECTIONS)
        g_string_append_printf(out, ".text.%s\n.text.hot.%s\n.text.startup.%s\n", name, name, name);
    else
        g_string_append_printf(out, "  *(.text.%s .text.hot.%s .text.startup.%s)\n", name, name, name);
}

static void print_chain(GString *out, const Function *first, unsigned variant)
{
    for (const Function *function = first; function; function = function->next) {
        for (guint i = 0; i < function->symbols->len; i++)
            print_symbol(out, ((const ProfileSymbol *)function->symbols->pdata[i])->name, variant);
    }
}

GBytes *write_order(const Profile *profile, unsigned variant)
{
    g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func(function_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    Functions functions = {list, by_name};
    EACH_VALUE (const ProfileSymbol, symbol, profile->symbols)
        add_symbol(&functions, symbol);

    g_ptr_array_sort(list, densest_first);
    for (guint i = 0; i < list->len; i++)
        join_caller(&functions, list->pdata[i]);
    g_ptr_array_sort(list, densest_first);

    GString *out = g_string_new(variant == ORDER_SCRIPT ? "SECTIONS { .text : {\n" : "");
    for (guint i = 0; i < list->len; i++) {
        const Function *first = list->pdata[i];
        if (first->leader == first)
            print_chain(out, first, variant);
    }
    if (variant == ORDER_SCRIPT)
        g_string_append(out, "  *(.text)\n} }\n");
    else if (!out->len)
        g_string_append(out, "# no profile\n");
    return g_string_free_to_bytes(out);
}
