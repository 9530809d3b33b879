#include "pgo/gains/sheet.h"

#include <csv.h>
#include <string.h>

enum { MAX_COLUMNS = 1000, MAX_ROWS = 1000000, MAX_CELLS = 4000000, TRIAL_BYTES = 64 << 10, GROUP_DIGITS = 3 };

typedef struct {
    Sheet *sheet;
    GPtrArray *cells; /* of the row being read */
    bool has_text, is_too_large;
    unsigned line, cell_count;
    int last_end;
} Reader;

static void on_cell(void *text, size_t size, void *data)
{
    Reader *reader = data;
    reader->is_too_large |= reader->cells->len == MAX_COLUMNS || ++reader->cell_count > MAX_CELLS;
    if (reader->is_too_large)
        return;
    char *cell = g_strstrip(g_strndup(size ? text : "", size));
    reader->has_text |= *cell != '\0';
    g_ptr_array_add(reader->cells, cell);
}

/* A spreadsheet's errors, such as #DIV/0! and #N/A, begin alike. So does the heading of a column of run numbers. */
static bool is_comment(const char *cell)
{
    return cell[0] == '#' && cell[1] && !sheet_is_failure(cell);
}

static void on_row_end(int end, void *data)
{
    Reader *reader = data;
    reader->line += !(end == '\n' && reader->last_end == '\r' && !reader->cells->len);
    reader->last_end = end;
    reader->is_too_large |= reader->sheet->rows->len == MAX_ROWS;
    const char *first = reader->has_text ? reader->cells->pdata[0] : NULL;
    if (first && !is_comment(first) && !reader->is_too_large) {
        SheetRow row = {.line = reader->line, .width = reader->cells->len};
        g_ptr_array_add(reader->cells, NULL);
        row.cells = (char **)g_ptr_array_steal(reader->cells, NULL);
        g_array_append_val(reader->sheet->rows, row);
    }
    g_ptr_array_set_size(reader->cells, 0);
    reader->has_text = false;
}

static void row_clear(void *row)
{
    g_strfreev(((SheetRow *)row)->cells);
}

/* NULL if it is too large. */
static Sheet *split(const char *text, size_t size, char separator)
{
    g_autoptr(Sheet) sheet = g_new(Sheet, 1);
    *sheet = (Sheet){separator, g_array_new(FALSE, FALSE, sizeof(SheetRow))};
    g_array_set_clear_func(sheet->rows, row_clear);
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    Reader reader = {.sheet = sheet, .cells = cells};
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL);
    csv_set_delim(&parser, separator);
    csv_set_blk_size(&parser, size + 1);
    csv_parse(&parser, text, size, on_cell, on_row_end, &reader);
    csv_fini(&parser, on_cell, on_row_end, &reader);
    csv_free(&parser);
    return reader.is_too_large ? NULL : g_steal_pointer(&sheet);
}

static bool has_words(const SheetRow *row)
{
    for (char **cell = row->cells; *cell; cell++)
        if (**cell && !sheet_is_number(*cell))
            return true;
    return false;
}

/* Whether it splits most rows alike, one with words among them: a lone column of decimal commas has none. */
static bool separates(const char *text, char separator)
{
    g_autoptr(Sheet) trial = split(text, strnlen(text, TRIAL_BYTES), separator);
    unsigned split_rows = 0;
    bool splits_words = false;
    for (guint i = 0; trial && i < trial->rows->len; i++) {
        const SheetRow *row = &g_array_index(trial->rows, SheetRow, i);
        split_rows += row->width > 1;
        splits_words |= row->width > 1 && has_words(row);
    }
    return !trial || (splits_words && 2 * split_rows > trial->rows->len);
}

Sheet *sheet_read(const char *given, GError **error)
{
    /* No-break spaces and full-width characters become the plain ones. */
    g_autofree char *text = g_utf8_normalize(given, -1, G_NORMALIZE_NFKC);
    /* The comma comes last, since numbers hold it too. A table of one column is left with the control character. */
    const char *separator = "\t;|,\x1f";
    while (separator[1] && !separates(text, *separator))
        separator++;
    Sheet *sheet = split(text, strlen(text), *separator);
    if (!sheet)
        error_set(error, ANNEAL_ERROR_TOO_LARGE, "keep only the columns with names and results",
                  "a table has at most %d columns, %d rows and %d cells", MAX_COLUMNS, MAX_ROWS, MAX_CELLS);
    return sheet;
}

void sheet_free(Sheet *sheet)
{
    if (sheet)
        g_array_unref(sheet->rows);
    g_free(sheet);
}

const char *sheet_cell(const SheetRow *row, int column)
{
    return column >= 0 && (unsigned)column < row->width ? row->cells[column] : "";
}

static size_t digits_at(const char *text)
{
    return strspn(text, G_CSET_DIGITS);
}

/* The length of a mark that has three digits after it, or 0. */
static size_t group_mark_at(const char *text, char decimal_mark)
{
    gunichar mark = g_utf8_get_char(text);
    bool groups = mark == (decimal_mark == '.' ? ',' : '.') || mark == '\'' || mark == u'’' || g_unichar_isspace(mark);
    return groups && digits_at(g_utf8_next_char(text)) == GROUP_DIGITS ? g_utf8_next_char(text) - text : 0;
}

bool sheet_number(const char *cell, char decimal_mark, double *value, const char **unit)
{
    const char *at = cell + (*cell == '-' || *cell == '+');
    size_t leading = digits_at(at);
    bool may_group = leading && leading <= GROUP_DIGITS && *at != '0';
    at += leading;
    g_autoptr(GString) plain = g_string_new_len(cell, at - cell);
    for (size_t mark; may_group && (mark = group_mark_at(at, decimal_mark)); at += mark + GROUP_DIGITS)
        g_string_append_len(plain, at + mark, GROUP_DIGITS);
    size_t fraction = *at == decimal_mark ? digits_at(++at) : 0;
    if (!leading && !fraction)
        return false;
    /* strtod takes the fraction and any exponent, and leaves the unit. */
    g_string_append_printf(plain, ".%s", at);
    char *end;
    *value = g_ascii_strtod(plain->str, &end);
    for (*unit = at + strlen(at) - strlen(end); g_unichar_isspace(g_utf8_get_char(*unit));)
        *unit = g_utf8_next_char(*unit);
    return !**unit || (g_unichar_isalpha(g_utf8_get_char(*unit)) && !strpbrk(*unit, G_CSET_DIGITS));
}

bool sheet_is_number(const char *cell)
{
    double value;
    const char *unit;
    return sheet_number(cell, '.', &value, &unit) || sheet_number(cell, ',', &value, &unit);
}

bool sheet_is_failure(const char *cell)
{
    static const char *const failures[] = {"-",       "nan",     "inf",   "infinity", "n/a",   "#n/a",
                                           "#div/0!", "#value!", "#num!", "#ref!",    "#name?"};
    for (size_t i = 0; i < G_N_ELEMENTS(failures); i++)
        if (g_ascii_strcasecmp(cell, failures[i]) == 0)
            return true;
    return false;
}
