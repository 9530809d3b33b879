/* The input side of symbolizer/sym_printer.h: requests and options. */
#include <string.h>

#include "base/spelling.h"
#include "symbolizer/sym_printer.h"

static const char *const style_names[] = {[SYM_STYLE_LLVM] = "llvm",
                                          [SYM_STYLE_GNU] = "gnu",
                                          [SYM_STYLE_JSON] = "json",
                                          [SYM_STYLE_ADDR2LINE] = "addr2line",
                                          NULL};

static const struct {
    const char *name;
    size_t offset;
    bool is_negated;
} switches[] = {
    {"functions", offsetof(SymPrintOptions, no_functions), true},
    {"inlines", offsetof(SymPrintOptions, no_inlines), true},
    {"demangle", offsetof(SymPrintOptions, no_demangle), true},
    {"addresses", offsetof(SymPrintOptions, addresses), false},
    {"basenames", offsetof(SymPrintOptions, basenames), false},
    {"pretty", offsetof(SymPrintOptions, pretty), false},
};

static bool set_style(SymPrintOptions *options, const char *value, GError **error)
{
    for (size_t i = 0; style_names[i]; i++) {
        if (g_ascii_strcasecmp(value, style_names[i]) == 0) {
            options->style = (SymStyle)i;
            return true;
        }
    }
    g_autofree char *remedy = spelling_suggest(value, style_names, "choose llvm, gnu, json or addr2line");
    return error_fail(error, ANNEAL_ERROR_USAGE, remedy, "there is no output style '%.100s'", value);
}

bool sym_print_options_set(SymPrintOptions *options, const char *name, const char *value, GError **error)
{
    if (strcmp(name, "style") == 0)
        return set_style(options, value, error);
    if (strcmp(name, "module") == 0) {
        options->module = value;
        return true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(switches); i++) {
        if (strcmp(name, switches[i].name) != 0)
            continue;
        if (strcmp(value, "0") != 0 && strcmp(value, "1") != 0)
            return error_fail(error, ANNEAL_ERROR_USAGE, "give 0 or 1", "%s cannot be '%.100s'", name, value);
        *((bool *)options + switches[i].offset) = (*value == '1') != switches[i].is_negated;
        return true;
    }
    return error_fail(error, ANNEAL_ERROR_USAGE,
                      "use style, module, functions, inlines, demangle, addresses, basenames or pretty",
                      "there is no option '%.100s'", name);
}

char *sym_print_options_to_query(const SymPrintOptions *options)
{
    GString *query = g_string_new(NULL);
    g_string_printf(query, "&style=%s", style_names[options->style]);
    for (size_t i = 0; i < G_N_ELEMENTS(switches); i++) {
        if (*((const bool *)options + switches[i].offset))
            g_string_append_printf(query, "&%s=%d", switches[i].name, !switches[i].is_negated);
    }
    if (options->module)
        g_string_append_uri_escaped(g_string_append(query, "&module="), options->module, NULL, FALSE);
    return g_string_free(query, FALSE);
}

typedef struct {
    const char *text;
    size_t length;
} Word;

static bool is_blank(char c)
{
    return (unsigned char)c <= ' ';
}

/* A word ends at a blank, or if it starts with a quote, at the next. */
static Word next_word(const char **at, const char *end)
{
    while (*at < end && is_blank(**at))
        ++*at;
    const char *start = *at;
    const char *quote =
        start < end && (*start == '"' || *start == '\'') ? memchr(start + 1, *start, end - start - 1) : NULL;
    if (quote) {
        *at = quote + 1;
        return (Word){start + 1, quote - start - 1};
    }
    const char *stop = start;
    while (stop < end && !is_blank(*stop))
        stop++;
    *at = stop;
    return (Word){start, stop - start};
}

static bool is_word(Word word, const char *text)
{
    return word.length == strlen(text) && memcmp(word.text, text, word.length) == 0;
}

/* strtoull needs a NUL, takes signs, and would cost a fifth of a lookup. */
static bool parse_address(Word word, unsigned base, uint64_t *address)
{
    static const uint8_t digits[256] = {
        ['0'] = 1,  2,  3,  4,  5,  6,  7,          8,  9,  10, /* each one more than its value */
        ['A'] = 11, 12, 13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
    };
    size_t first = word.length > 2 && word.text[0] == '0' && (word.text[1] | 0x20) == 'x' ? 2 : 0;
    if (first)
        base = 16;
    uint64_t value = 0;
    for (size_t i = first; i < word.length; i++) {
        unsigned digit = digits[(uint8_t)word.text[i]] - 1U;
        if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return false;
    }
    *address = value;
    return word.length > 0;
}

static SymRequest parse_line(const char *line, size_t length, SymStyle style)
{
    const char *end = line + length;
    if (length >= 3 && memcmp(line, "\xef\xbb\xbf", 3) == 0)
        line += 3;
    SymRequest request = {0};
    Word word = next_word(&line, end);
    request.kind = is_word(word, "DATA")    ? SYM_REQUEST_DATA
                   : is_word(word, "FRAME") ? SYM_REQUEST_FRAME
                                            : SYM_REQUEST_CODE;
    if (request.kind != SYM_REQUEST_CODE || is_word(word, "CODE"))
        word = next_word(&line, end);

    unsigned base = style == SYM_STYLE_ADDR2LINE ? 16 : 10;
    request.has_address = parse_address(word, base, &request.address);
    Word second = request.has_address ? (Word){0} : next_word(&line, end);
    if (second.length > 0) {
        request.module = word.text;
        request.module_length = word.length;
        word = second;
        request.has_address = parse_address(word, base, &request.address);
    }
    request.word = word.text;
    request.word_length = word.length;
    return request;
}

bool sym_request_next(SymRequest *request, const char **text, size_t *length, SymStyle style)
{
    if (*length == 0)
        return false;
    const char *newline = memchr(*text, '\n', *length);
    size_t line_length = newline ? (size_t)(newline + 1 - *text) : *length;
    *request = parse_line(*text, line_length, style);
    *text += line_length;
    *length -= line_length;
    return true;
}
