/* A table with a run in each row. Its header says which column is what, and anything doubtful is refused. */
#include <string.h>

#include "base/spelling.h"
#include "pgo/gains/runs.h"
#include "pgo/gains/sheet.h"

enum { NO_COLUMN = -1, MAX_TITLE_ROWS = 100 };

/* Words between spaces. A heading is matched by its own words, in lower case. */
static const char NAME_WORDS[] = " benchmark name test command case scenario workload query ";
static const char RELEASE_WORDS[] = " release version build binary variant ";
static const char COUNTING_WORDS[] = " run runs iteration iterations round trial repetition sample n no nr id index # ";
static const char TIME_WORDS[] = " time duration elapsed latency runtime wall real cpu ";
static const char DATE_WORDS[] = " date timestamp start started end ended finished at ";
static const char RATE_WORDS[] = " throughput qps rps tps fps iops rate ";
static const char SUMMARY_WORDS[] = " total totals subtotal sum average avg mean median stddev stdev min max ";

/* A row that holds a run. */
typedef struct {
    const SheetRow *row;
    const char *benchmark, *release;
} Entry;

typedef struct {
    const Sheet *sheet;
    const ReportOptions *options;
    const SheetRow *header; /* NULL in a bare column of numbers */
    const SheetRow *first, *end;
    int values, names, units, releases;
    const char *unit; /* from a row of units below the header, or "" */
    GArray *entries;  /* Entry */
    char decimal_mark;
} Table;

/* What a heading says of the numbers below it. */
typedef struct {
    double seconds; /* in its unit of time; 0 if it names none */
    bool is_time, is_rate;
} Meaning;

static char **words_of(const char *heading)
{
    g_autofree char *lower = g_ascii_strdown(heading, -1);
    return g_strsplit_set(lower, " _-()[].,:", -1);
}

static bool is_listed(const char *word, const char *list)
{
    g_autofree char *lower = g_ascii_strdown(word, -1), *padded = g_strdup_printf(" %s ", lower);
    return strstr(list, padded) && !strchr(word, ' ');
}

static bool mentions(const char *heading, const char *list)
{
    g_auto(GStrv) words = words_of(heading);
    for (char **word = words; *word; word++)
        if (is_listed(*word, list))
            return true;
    return false;
}

/* "ms/op" and "seconds per run" are times; "ops/s" and "requests per second" are rates. */
static Meaning meaning_of(const char *heading)
{
    g_autoptr(GString) spelled = g_string_new(heading);
    g_string_replace(spelled, "/", " per ", 0);
    g_auto(GStrv) words = words_of(spelled->str);
    Meaning meaning = {.is_rate = mentions(heading, RATE_WORDS)};
    bool is_divisor = false;
    for (char **word = words; *word; word++) {
        is_divisor |= strcmp(*word, "per") == 0;
        double seconds = seconds_in_unit(*word);
        meaning.is_rate |= seconds > 0 && is_divisor && !mentions(heading, TIME_WORDS);
        meaning.seconds = seconds > 0 ? seconds : meaning.seconds;
    }
    meaning.is_time =
        !meaning.is_rate && !mentions(heading, DATE_WORDS) && (meaning.seconds > 0 || mentions(heading, TIME_WORDS));
    return meaning;
}

static const char *heading_of(const Table *table, int column)
{
    return table->header ? sheet_cell(table->header, column) : "";
}

static unsigned count_cells(const SheetRow *row, bool numbers)
{
    unsigned count = 0;
    for (char **cell = row->cells; *cell; cell++)
        count += numbers ? sheet_is_number(*cell) || sheet_is_failure(*cell) : **cell != '\0';
    return count;
}

/* Titles and notes may stand above it: it is the first of the fullest rows without numbers that has numbers below. */
static bool find_header(Table *table, GError **error)
{
    const SheetRow *rows = (const SheetRow *)table->sheet->rows->data;
    guint count = table->sheet->rows->len;
    unsigned fullest = 0;
    for (guint i = 0; i + 1 < count && i < MAX_TITLE_ROWS; i++) {
        if (!count_cells(&rows[i], true) && count_cells(&rows[i + 1], true) && count_cells(&rows[i], false) > fullest) {
            table->header = &rows[i];
            fullest = count_cells(&rows[i], false);
        }
    }
    if (!table->header && count < 2 && !(count && count_cells(rows, true)))
        return error_fail(error, ANNEAL_ERROR_INVALID, "check that the benchmark ran to its end", "the file %s",
                          count ? "has one row, and no runs" : "is empty");
    if (!table->header && !(count && rows[0].width == 1 && sheet_is_number(rows[0].cells[0])))
        return error_fail(error, ANNEAL_ERROR_INVALID, "write a header such as benchmark,seconds and a run in each row",
                          "the file is neither JSON nor a table with a header and numbers");
    table->first = table->header ? table->header + 1 : rows;
    table->end = rows + count;
    return true;
}

static int find_column(const Table *table, const char *list)
{
    for (int column = 0; table->header && column < (int)table->header->width; column++) {
        const Meaning meaning = meaning_of(heading_of(table, column));
        if (column != table->values && column != table->releases && !meaning.is_time && !meaning.is_rate &&
            mentions(heading_of(table, column), list))
            return column;
    }
    return NO_COLUMN;
}

static bool find_named_values(Table *table, GError **error)
{
    const char *wanted = table->options->column;
    for (int column = 0; table->header && column < (int)table->header->width; column++)
        if (g_ascii_strcasecmp(heading_of(table, column), wanted) == 0)
            table->values = column;
    g_autofree char *remedy =
        table->header ? spelling_suggest(wanted, (const char *const *)table->header->cells, NULL) : NULL;
    return table->values != NO_COLUMN ||
           error_fail(error, ANNEAL_ERROR_INVALID, remedy, "the table has no column '%.100s'", wanted);
}

/* 2 for a time or a rate, 1 for other numbers, and 0 for what cannot be a result. */
static int promise_of(const Table *table, int column)
{
    const char *heading = heading_of(table, column);
    const Meaning meaning = meaning_of(heading);
    const SheetRow *filled = table->first;
    while (filled + 1 < table->end && filled < table->first + MAX_TITLE_ROWS &&
           !sheet_is_number(sheet_cell(filled, column)))
        filled++;
    if (!sheet_is_number(sheet_cell(filled, column)) || (table->header && !*heading))
        return 0;
    if (meaning.is_time || meaning.is_rate)
        return 2;
    return !mentions(heading, COUNTING_WORDS) && !mentions(heading, RELEASE_WORDS) && !mentions(heading, NAME_WORDS) &&
           !mentions(heading, DATE_WORDS);
}

static bool guess_values(Table *table, GError **error)
{
    int best = 0, rival = NO_COLUMN;
    for (int column = 0; column < (table->header ? (int)table->header->width : 1); column++) {
        if (is_listed(heading_of(table, column), " stddev time_unit "))
            return error_fail(error, ANNEAL_ERROR_INVALID, "use hyperfine --export-json, or --benchmark_out as JSON",
                              "the table holds summaries, and not only runs");
        int promise = promise_of(table, column);
        if (promise > best) {
            best = promise;
            table->values = column;
            rival = NO_COLUMN;
        } else if (promise == best) {
            rival = column;
        }
    }
    if (!best)
        return error_fail(error, ANNEAL_ERROR_INVALID, "name one with --column", "no column holds results as numbers");
    return rival == NO_COLUMN || error_fail(error, ANNEAL_ERROR_INVALID, "choose one with --column",
                                            "both '%.100s' and '%.100s' could be the results",
                                            heading_of(table, table->values), heading_of(table, rival));
}

/* A label that is no benchmark's name, as in the "Average" below a column. */
static bool is_summary(const Table *table, const SheetRow *row)
{
    char **label = row->cells;
    while (!**label)
        label++;
    g_autofree char *word = g_strndup(*label, strlen(*label) - g_str_has_suffix(*label, ":"));
    if (!is_listed(word, SUMMARY_WORDS))
        return false;
    /* A benchmark called "sum" has another run: nearby under the same name, or next under none. */
    if (label - row->cells == table->names && row + 1 < table->end && !*sheet_cell(row + 1, table->names) &&
        sheet_is_number(sheet_cell(row + 1, table->values)))
        return false;
    for (ptrdiff_t step = 1; label - row->cells == table->names && step <= REPORT_MAX_BENCHMARKS; step++)
        if ((step <= row - table->first && strcmp(sheet_cell(row - step, table->names), *label) == 0) ||
            (step < table->end - row && strcmp(sheet_cell(row + step, table->names), *label) == 0))
            return false;
    return true;
}

static const char *cell_or(const SheetRow *row, int column, const char *above)
{
    return *sheet_cell(row, column) ? sheet_cell(row, column) : above;
}

/* Leaves out repeated headers, summaries, notes and runs with no result. */
static GArray *find_entries(const Table *table)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    Entry entry = {.benchmark = "benchmark", .release = ""};
    for (const SheetRow *row = table->first; row < table->end; row++) {
        const char *result = sheet_cell(row, table->values);
        if ((*result && strcmp(result, heading_of(table, table->values)) == 0) || is_summary(table, row))
            continue;
        /* A merged cell is saved as its text in the first row only, which may itself have no result. */
        entry = (Entry){row, cell_or(row, table->names, entry.benchmark), cell_or(row, table->releases, entry.release)};
        if (*result)
            g_array_append_val(entries, entry);
    }
    return entries;
}

/* Of a table that holds several releases, only the wanted one's runs stay. */
static bool choose_release(Table *table, GError **error)
{
    Entry *entries = (Entry *)table->entries->data;
    const char *other = NULL;
    guint kept = 0;
    for (guint i = 0; table->releases != NO_COLUMN && i < table->entries->len; i++) {
        other = strcmp(entries[i].release, entries[0].release) != 0 ? entries[i].release : other;
        if (g_strcmp0(entries[i].release, table->options->release) == 0)
            entries[kept++] = entries[i];
    }
    if (kept)
        g_array_set_size(table->entries, kept);
    return kept || !other ||
           error_fail(error, ANNEAL_ERROR_INVALID, "give one of them as --release, or remove the others' rows",
                      "the column '%.100s' has '%.100s' and '%.100s', but not this release",
                      heading_of(table, table->releases), entries[0].release, other);
}

/* A number that reads only one way decides for its column. Otherwise the separator tells the custom, if it can. */
static bool choose_decimal_mark(Table *table, GError **error)
{
    const SheetRow *doubtful = NULL;
    table->decimal_mark = table->options->decimal_mark ? *table->options->decimal_mark : '.';
    for (guint i = 0; !table->options->decimal_mark && i < table->entries->len; i++) {
        const SheetRow *row = g_array_index(table->entries, Entry, i).row;
        double with_point, with_comma;
        const char *unit, *cell = sheet_cell(row, table->values);
        bool has_point = sheet_number(cell, '.', &with_point, &unit);
        bool has_comma = sheet_number(cell, ',', &with_comma, &unit);
        if (has_point != has_comma) {
            table->decimal_mark = has_point ? '.' : ',';
            return true;
        }
        doubtful = !doubtful && has_point && with_point != with_comma ? row : doubtful;
    }
    if (!doubtful)
        return true;
    const char *cell = sheet_cell(doubtful, table->values);
    table->decimal_mark = table->sheet->separator == ';' ? ',' : '.';
    return strchr(cell, table->decimal_mark) ||
           error_fail(error, ANNEAL_ERROR_INVALID, "say which is the decimal mark, with --decimal-mark . or ,",
                      "line %u: '%.40s' may be a fraction or thousands", doubtful->line, cell);
}

static bool read_run(const Table *table, const SheetRow *row, Meaning heading, Run *run, GError **error)
{
    const char *cell = sheet_cell(row, table->values), *better = table->options->better, *unit;
    if (table->header && row->width > table->header->width && *row->cells[row->width - 1])
        return error_fail(error, ANNEAL_ERROR_INVALID, "put quotes around cells that hold the separator",
                          "it has more cells than the header");
    if (!sheet_number(cell, table->decimal_mark, &run->value, &unit))
        return error_fail(error, ANNEAL_ERROR_INVALID, "write a plain number, or leave the cell empty",
                          "'%.40s' is not a number", cell);
    unit = *unit ? unit : cell_or(row, table->units, table->unit);
    const Meaning meaning = *unit ? meaning_of(unit) : heading;
    if (!better && !meaning.is_time && !meaning.is_rate && table->header)
        return error_fail(error, ANNEAL_ERROR_INVALID, "add --better lower or --better higher",
                          "'%.100s' is not known as a time or a rate", *unit ? unit : heading_of(table, table->values));
    run->higher_is_better = better ? strcmp(better, "higher") == 0 : meaning.is_rate;
    if (meaning.is_time && meaning.seconds > 0) {
        run->value *= meaning.seconds;
        run->unit = "s";
    } else {
        run->unit = *unit || meaning.is_time ? unit : heading_of(table, table->values);
    }
    return true;
}

/* Spreadsheets capitalize what is typed, which would make two benchmarks of one. spellings has those seen so far. */
static bool check_spelling(GHashTable *spellings, const char *name, GError **error)
{
    g_autofree char *folded = g_utf8_casefold(name, (gssize)strlen(name) - g_str_has_suffix(name, "."));
    const char *first = g_hash_table_lookup(spellings, folded);
    if (!first)
        g_hash_table_insert(spellings, g_steal_pointer(&folded), (char *)name);
    return !first || strcmp(first, name) == 0 ||
           error_fail(error, ANNEAL_ERROR_INVALID, "spell them alike, or rename one",
                      "'%.100s' and '%.100s' may be one benchmark or two", first, name);
}

static bool read_runs(const Table *table, Runs *runs, GError **error)
{
    const Meaning heading = meaning_of(heading_of(table, table->values));
    g_autoptr(GHashTable) spellings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < table->entries->len; i++) {
        const Entry *entry = &g_array_index(table->entries, Entry, i);
        Run run = {.benchmark = entry->benchmark};
        if (!check_spelling(spellings, run.benchmark, error) || !read_run(table, entry->row, heading, &run, error) ||
            !runs_add(runs, run, error)) {
            g_prefix_error(error, "line %u: ", entry->row->line);
            return false;
        }
    }
    return true;
}

static const char *take_unit_row(Table *table)
{
    const char *cell = sheet_cell(table->first, table->values);
    if (table->first + 1 == table->end || seconds_in_unit(cell) == 0)
        return "";
    table->first++;
    return cell;
}

/* A column of text under any other heading tells benchmarks apart too, unless it is the run's own label or date. */
static int find_names(const Table *table)
{
    int named = find_column(table, NAME_WORDS);
    for (int column = 0; named == NO_COLUMN && column < table->values; column++) {
        const char *heading = heading_of(table, column);
        if (column != table->releases && column != table->units &&
            g_unichar_isalpha(g_utf8_get_char(sheet_cell(table->first, column))) &&
            !mentions(heading, COUNTING_WORDS) && !mentions(heading, DATE_WORDS))
            named = column;
    }
    return named;
}

bool report_read_table(const char *text, Runs *runs, GError **error)
{
    g_autoptr(Sheet) sheet = sheet_read(text, error);
    Table table = {.sheet = sheet, .options = runs->options, .values = NO_COLUMN, .releases = NO_COLUMN};
    if (!sheet || !find_header(&table, error) ||
        !(runs->options->column ? find_named_values(&table, error) : guess_values(&table, error)))
        return false;
    table.unit = take_unit_row(&table);
    table.releases = find_column(&table, RELEASE_WORDS);
    table.units = find_column(&table, " unit units ");
    table.names = find_names(&table);
    g_autoptr(GArray) entries = table.entries = find_entries(&table);
    return choose_release(&table, error) && choose_decimal_mark(&table, error) && read_runs(&table, runs, error);
}
