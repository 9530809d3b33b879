#include "symbolizer/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

/* The demangler's stack grows with the name. Its own limit, 1 KB, is below what templates really produce. */
enum { MAX_MANGLED_BYTES = 8192, OPTIONS = DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT };
enum { MAX_REPORTED_BYTES = 4096 };

typedef struct {
    GString *text;
    size_t max_length;
    jmp_buf too_long;
} Output;

/* Back-references let a short name expand without bound. The demangler allocates only on its stack. */
static void collect(const char *part, size_t length, void *data)
{
    Output *output = data;
    if (output->text->len + length > output->max_length)
        longjmp(output->too_long, 1);
    g_string_append_len(output->text, part, (gssize)length);
}

static bool run_demangler(const char *name, Output *output)
{
    if (setjmp(output->too_long))
        return false;
    if (name[1] == 'R')
        return rust_demangle_callback(name, DMGL_PARAMS, collect, output);
    return cplus_demangle_v3_callback(name, OPTIONS, collect, output);
}

/* GNU writes {lambda(int)#2} and {unnamed type#2} where LLVM writes 'lambda0'(int) and 'unnamed0'. */
static void respell_closure(GString *text, size_t open, const char *gnu, const char *llvm)
{
    if (!g_str_has_prefix(text->str + open, gnu))
        return;
    /* Closures are respelled from the right, so none is left among this one's parameters. */
    char *hash = strchr(text->str + open, '#'), *close = NULL;
    long ordinal = hash ? strtol(hash + 1, &close, 10) : 0;
    if (ordinal < 1 || *close != '}')
        return;
    g_string_erase(text, hash - text->str, close + 1 - hash);
    g_string_erase(text, (gssize)open, (gssize)strlen(gnu));
    g_autofree char *label =
        ordinal == 1 ? g_strdup_printf("'%s'", llvm) : g_strdup_printf("'%s%ld'", llvm, ordinal - 2);
    g_string_insert(text, (gssize)open, label);
}

/* GNU parts angle brackets with a space, as in "> >" and "operator< <int>". */
static void join_brackets(GString *text)
{
    char *to = text->str;
    for (const char *from = text->str; *from; from++) {
        if (*from != ' ' || to == text->str || from[1] != to[-1] || (from[1] != '>' && from[1] != '<'))
            *to++ = *from;
    }
    g_string_truncate(text, (size_t)(to - text->str));
}

static void respell(GString *text)
{
    join_brackets(text);
    for (const char *open = text->str + text->len; (open = memrchr(text->str, '{', (size_t)(open - text->str)));) {
        size_t at = (size_t)(open - text->str);
        respell_closure(text, at, "{lambda", "lambda");
        respell_closure(text, at, "{unnamed type", "unnamed");
        open = text->str + at;
    }
    g_string_replace(text, "decltype(nullptr)", "std::nullptr_t", 0);
    g_string_replace(text, "decltype (", "decltype(", 0);
}

bool demangle(const char *name, size_t max_length, GString *out)
{
    if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R') || strlen(name) > MAX_MANGLED_BYTES)
        return false;
    /* A clone's suffix, such as ".cold", is shown in parentheses. Rust's older names have dots of their own. */
    const char *rust_hash = g_strrstr(name, "17h");
    bool is_old_rust = rust_hash && strspn(rust_hash + 3, "0123456789abcdef") == 16 && rust_hash[19] == 'E';
    const char *suffix = strchrnul(is_old_rust ? rust_hash : name, '.');
    g_autofree char *stem = g_strndup(name, (size_t)(suffix - name));

    Output output = {.text = g_string_truncate(out, 0), .max_length = max_length};
    if (!run_demangler(stem, &output))
        return false;
    if (name[1] == 'Z')
        respell(out);
    if (*suffix)
        g_string_append_printf(out, " (%s)", suffix);
    return true;
}

char *demangle_for_report(const char *name)
{
    g_autoptr(GString) readable = g_string_new(NULL);
    return g_utf8_make_valid(demangle(name, MAX_REPORTED_BYTES, readable) ? readable->str : name, -1);
}
