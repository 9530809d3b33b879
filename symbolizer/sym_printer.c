#include "symbolizer/sym_printer.h"

#include "symbolizer/index/lookup.h"

struct SymPrinter {
    const SymIndex *index;
    SymPrintOptions options;
    IndexAnswer answers[INDEX_BATCH];
};

SymPrinter *sym_printer_new(const SymIndex *index, const SymPrintOptions *options)
{
    SymPrinter *printer = g_new(SymPrinter, 1);
    printer->index = index;
    printer->options = *options;
    return printer;
}

void sym_printer_free(SymPrinter *printer)
{
    g_free(printer);
}

/* Writing takes longer than looking up, so text goes straight into room that was made for it beforehand. */
enum { PUNCTUATION_BYTES = 256, JSON_BYTES_PER_BYTE = 6 };

static char *make_room(GString *out, size_t size)
{
    size_t length = out->len;
    if (out->allocated_len - length <= size + PUNCTUATION_BYTES)
        g_string_truncate(g_string_set_size(out, length + size + PUNCTUATION_BYTES), length);
    return out->str + length;
}

static void keep_up_to(GString *out, char *end)
{
    *end = '\0';
    out->len = (size_t)(end - out->str);
}

#define PUT(at, literal) ((char *)mempcpy(at, literal, sizeof(literal) - 1))

static char *put_decimal(char *at, uint32_t value)
{
    size_t length = 1 + (value >= 10) + (value >= 100) + (value >= 1000);
    for (uint32_t rest = value / 10000; rest > 0; rest /= 10)
        length++;
    for (size_t i = length; i-- > 0; value /= 10)
        at[i] = (char)('0' + value % 10);
    return at + length;
}

static char *put_hex(char *at, uint64_t value, int least_digits)
{
    at = PUT(at, "0x");
    for (int digit = MAX(least_digits, (67 - __builtin_clzll(value | 1)) / 4); digit-- > 0;)
        *at++ = "0123456789abcdef"[value >> 4 * digit & 15];
    return at;
}

static char *put_known(char *at, ListItem item)
{
    return item.length ? mempcpy(at, item.text, item.length) : PUT(at, "??");
}

static char *put_json_text(char *at, ListItem item)
{
    /* Nearly every name and path is plain ASCII, which this loop, unlike the next, checks many bytes at a time. */
    uint8_t is_special = 0;
    for (size_t i = 0; i < item.length; i++)
        is_special |= ((int8_t)item.text[i] < ' ') | (item.text[i] == '"') | (item.text[i] == '\\');
    if (!is_special)
        return mempcpy(at, item.text, item.length);
    g_autofree char *valid = g_utf8_make_valid(item.text, (gssize)item.length);
    for (const char *next = valid; *next; next++) {
        if ((uint8_t)*next < ' ')
            at += g_snprintf(at, JSON_BYTES_PER_BYTE + 1, "\\u%04x", *next);
        else if (*next == '"' || *next == '\\')
            at = mempcpy(PUT(at, "\\"), next, 1);
        else
            *at++ = *next;
    }
    return at;
}

static ListItem function_text(const SymPrinter *printer, uint32_t name)
{
    if (!name || printer->options.no_functions)
        return (ListItem){"", 0};
    return printer->options.no_demangle ? index_name(printer->index, name) : index_readable_name(printer->index, name);
}

static ListItem file_text(const SymPrinter *printer, uint32_t file)
{
    ListItem path = file ? index_file(printer->index, file) : (ListItem){"", 0};
    const char *slash = printer->options.basenames ? memrchr(path.text, '/', path.length) : NULL;
    return slash ? (ListItem){slash + 1, path.length - (size_t)(slash + 1 - path.text)} : path;
}

static char *put_line(char *at, SymStyle style, const IndexFrame *frame)
{
    *at++ = ':';
    if (style == SYM_STYLE_ADDR2LINE && frame->line == 0 && (frame->name || frame->file))
        return PUT(at, "?");
    at = put_decimal(at, frame->line);
    if (style == SYM_STYLE_LLVM)
        return put_decimal(PUT(at, ":"), frame->column);
    if (frame->discriminator == 0)
        return at;
    at = put_decimal(PUT(at, " (discriminator "), frame->discriminator);
    return PUT(at, ")");
}

static void append_plain_frame(const SymPrinter *printer, const IndexFrame *frame, bool is_caller, GString *out)
{
    const SymPrintOptions *options = &printer->options;
    bool is_addr2line = options->style == SYM_STYLE_ADDR2LINE;
    ListItem function = function_text(printer, frame->name), file = file_text(printer, frame->file);
    char *at = make_room(out, function.length + file.length);
    if (options->pretty && is_caller && (is_addr2line || !options->no_functions))
        at = PUT(at, " (inlined by) ");
    if (!options->no_functions) {
        at = put_known(at, function);
        if (!options->pretty)
            *at++ = '\n';
        else
            at = is_addr2line && !frame->name && !frame->file ? PUT(at, " ") : PUT(at, " at ");
    }
    at = put_line(put_known(at, file), options->style, frame);
    keep_up_to(out, PUT(at, "\n"));
}

static void append_plain(const SymPrinter *printer, const SymRequest *request, const IndexAnswer *answer, GString *out)
{
    const SymPrintOptions *options = &printer->options;
    bool is_addr2line = options->style == SYM_STYLE_ADDR2LINE;
    if (options->addresses && (request->has_address || is_addr2line)) {
        char *at = put_hex(make_room(out, 0), request->address, is_addr2line ? 16 : 1);
        keep_up_to(out, options->pretty ? PUT(at, ": ") : PUT(at, "\n"));
    }
    if (request->kind != SYM_REQUEST_CODE)
        g_string_append(out, request->kind == SYM_REQUEST_DATA ? "??\n0 0\n??:?\n" : "??\n");
    for (size_t i = 0; request->kind == SYM_REQUEST_CODE && i < answer->frame_count; i++)
        append_plain_frame(printer, &answer->frames[i], i > 0, out);
    if (options->style == SYM_STYLE_LLVM)
        g_string_append_c(out, '\n');
}

/* symbol is the number of the symbol that starts the frame's function, or 0. */
static void append_json_frame(const SymPrinter *printer, const IndexFrame *frame, uint32_t symbol, GString *out)
{
    ListItem function = function_text(printer, frame->name), file = file_text(printer, frame->file);
    ListItem start_file = file_text(printer, frame->start_file);
    char *at = make_room(out, JSON_BYTES_PER_BYTE * (function.length + file.length + start_file.length));
    at = put_decimal(PUT(at, "{\"Column\":"), frame->column);
    at = put_decimal(PUT(at, ",\"Discriminator\":"), frame->discriminator);
    at = put_json_text(PUT(at, ",\"FileName\":\""), file);
    at = put_json_text(PUT(at, "\",\"FunctionName\":\""), function);
    at = put_decimal(PUT(at, "\",\"Line\":"), frame->line);
    at = PUT(at, ",\"StartAddress\":\"");
    if (symbol)
        at = put_hex(at, sym_index_symbol(printer->index, symbol - 1).begin, 1);
    at = put_json_text(PUT(at, "\",\"StartFileName\":\""), start_file);
    at = put_decimal(PUT(at, "\",\"StartLine\":"), frame->start_line);
    keep_up_to(out, PUT(at, "}"));
}

static void append_json(const SymPrinter *printer, const SymRequest *request, const IndexAnswer *answer, GString *out)
{
    const char *name = printer->options.module ? printer->options.module : "";
    ListItem module = {name, strlen(name)}, word = {request->word ? request->word : "", request->word_length};
    char *at = make_room(out, JSON_BYTES_PER_BYTE * (module.length + word.length));
    if (!request->has_address) {
        at = put_json_text(PUT(at, "{\"Loc\":[],\"ModuleName\":\""), module);
        at = put_json_text(PUT(at, "\",\"SymName\":\""), word);
        keep_up_to(out, PUT(at, "\"}\n"));
        return;
    }
    at = put_hex(PUT(at, "{\"Address\":\""), request->address, 1);
    at = PUT(at, "\",");
    if (request->kind == SYM_REQUEST_DATA)
        at = PUT(at, "\"Data\":{\"Name\":\"\",\"Size\":\"0x0\",\"Start\":\"0x0\"},");
    if (request->kind == SYM_REQUEST_FRAME)
        at = PUT(at, "\"Frame\":[],");
    at = put_json_text(PUT(at, "\"ModuleName\":\""), module);
    if (request->kind != SYM_REQUEST_CODE) {
        keep_up_to(out, PUT(at, "\"}\n"));
        return;
    }
    keep_up_to(out, PUT(at, "\",\"Symbol\":["));
    for (size_t i = 0; i < answer->frame_count; i++) {
        bool is_last = i + 1 == answer->frame_count;
        append_json_frame(printer, &answer->frames[i], is_last ? answer->symbol : 0, out);
        g_string_append(out, is_last ? "]}\n" : ",");
    }
}

/* llvm-symbolizer names the outermost frame after its symbol, which tells clones such as f.cold apart. addr2line
 * does so only where the debug info has no name. */
static void apply_symbol(const SymPrintOptions *options, IndexAnswer *answer)
{
    IndexFrame *outermost = &answer->frames[answer->frame_count - 1];
    if (options->no_inlines && (options->style == SYM_STYLE_LLVM || options->style == SYM_STYLE_JSON)) {
        answer->frames[0].name = outermost->name;
        outermost = &answer->frames[0];
    }
    if (answer->symbol && (options->style != SYM_STYLE_ADDR2LINE || !outermost->name))
        outermost->name = answer->symbol_name;
    if (!outermost->file && (!options->no_functions || options->style == SYM_STYLE_ADDR2LINE))
        outermost->file = answer->symbol_file;
    if (options->no_inlines)
        answer->frame_count = 1;
}

/* Names are scattered over the index, so all of a batch's are asked for before the first is copied. */
static void prefetch_names(const SymPrinter *printer, const IndexAnswer *answer)
{
    for (size_t i = 0; i < answer->frame_count; i++)
        __builtin_prefetch(function_text(printer, answer->frames[i].name).text);
}

static void append_batch(SymPrinter *printer, const SymRequest *requests, size_t count, GString *out)
{
    uint64_t addresses[INDEX_BATCH];
    for (size_t i = 0; i < count; i++)
        addresses[i] = requests[i].address;
    if (printer->index)
        index_lookup(printer->index, addresses, count, printer->answers);
    for (size_t i = 0; i < count; i++) {
        IndexAnswer *answer = &printer->answers[i];
        if (printer->index && requests[i].has_address) {
            apply_symbol(&printer->options, answer);
            prefetch_names(printer, answer);
        } else {
            answer->frame_count = 1;
            answer->symbol = 0;
            answer->frames[0] = (IndexFrame){0};
        }
    }
    for (size_t i = 0; i < count; i++)
        (printer->options.style == SYM_STYLE_JSON ? append_json : append_plain)(printer, &requests[i],
                                                                                &printer->answers[i], out);
}

void sym_printer_append_request(SymPrinter *printer, const SymRequest *request, GString *out)
{
    append_batch(printer, request, 1, out);
}

void sym_printer_append(SymPrinter *printer, uint64_t address, GString *out)
{
    append_batch(printer, &(SymRequest){.has_address = true, .address = address}, 1, out);
}

void sym_printer_append_lines(SymPrinter *printer, const char *text, size_t length, GString *out)
{
    while (length > 0) {
        SymRequest requests[INDEX_BATCH];
        size_t count = 0;
        while (count < INDEX_BATCH && sym_request_next(&requests[count], &text, &length, printer->options.style))
            count++;
        append_batch(printer, requests, count, out);
    }
}
