#include "symbolizer/index/writer.h"

#include <errno.h>

#include "symbolizer/index/packed_table.h"
#include "symbolizer/index/summary.h"
#include "symbolizer/index/text_pool.h"

/* What a row says of its code, for the header's byte counts. */
typedef struct {
    bool has_name, has_line, has_start_line, is_assembly;
} RowTraits;

/* Items are numbered as the walk over the addresses first meets them, which keeps neighbours' numbers close. */
typedef struct {
    const IndexContent *content;
    IndexHeader header;
    PackedWriter tables[TABLE_COUNT];
    TextPool names, files, split_paths;
    GHashTable *function_numbers; /* keyed by their PackedRow values */
    GStringChunk *made_names;

    PackedRow row; /* the last one written */
    RowTraits traits;
    size_t next_symbol_edge; /* symbol N begins at edge 2N and ends at edge 2N + 1 */
} Writer;

static guint hash_function(gconstpointer key)
{
    const uint32_t *values = key;
    return values[FUNCTION_NAME] * 31 + values[FUNCTION_FILE] * 7919 + values[FUNCTION_START_LINE] * 104729;
}

static gboolean equal_functions(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, PACKED_VALUES * sizeof(uint32_t)) == 0;
}

static void writer_init(Writer *writer, const IndexContent *content)
{
    *writer = (Writer){.content = content, .header = content->header};
    for (size_t i = 0; i < TABLE_COUNT; i++)
        packed_writer_init(&writer->tables[i], i != PART_SCOPES && i != PART_FUNCTIONS);
    text_pool_init(&writer->names);
    text_pool_init(&writer->files);
    text_pool_init(&writer->split_paths);
    writer->function_numbers = g_hash_table_new_full(hash_function, equal_functions, g_free, NULL);
    writer->made_names = g_string_chunk_new(4096);
}

static void writer_clear(Writer *writer)
{
    for (size_t i = 0; i < TABLE_COUNT; i++)
        packed_writer_clear(&writer->tables[i]);
    text_pool_clear(&writer->names);
    text_pool_clear(&writer->files);
    text_pool_clear(&writer->split_paths);
    g_hash_table_unref(writer->function_numbers);
    g_string_chunk_free(writer->made_names);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Writer, writer_clear)

static uint32_t number_file(Writer *writer, const CodeUnit *unit, uint32_t local)
{
    CodeFile *file = &g_array_index(unit->files, CodeFile, local);
    if (!file->index_number)
        file->index_number = text_pool_number(&writer->files, file->path);
    return file->index_number;
}

static uint32_t number_function(Writer *writer, const CodeUnit *unit, uint32_t local)
{
    CodeFunction *function = &g_array_index(unit->functions, CodeFunction, local);
    if (function->index_number)
        return function->index_number;
    PackedRow row = {0};
    row.values[FUNCTION_NAME] = text_pool_number(&writer->names, function->name);
    row.values[FUNCTION_FILE] = number_file(writer, unit, function->file);
    row.values[FUNCTION_START_LINE] = function->start_line;
    function->index_number = GPOINTER_TO_UINT(g_hash_table_lookup(writer->function_numbers, row.values));
    if (!function->index_number) {
        function->index_number = packed_writer_add(&writer->tables[PART_FUNCTIONS], &row);
        g_hash_table_insert(writer->function_numbers, g_memdup2(row.values, sizeof row.values),
                            GUINT_TO_POINTER(function->index_number));
    }
    return function->index_number;
}

static const CodeFunction *function_of(const CodeUnit *unit, uint32_t scope)
{
    return &g_array_index(unit->functions, CodeFunction, g_array_index(unit->scopes, CodeScope, scope).function);
}

static void encode_place(Writer *writer, const CodeUnit *unit, uint32_t scope, CodePlace place, uint32_t *values)
{
    const CodeFunction *function = function_of(unit, scope);
    values[PLACE_FILE] = number_file(writer, unit, place.file) ^ number_file(writer, unit, function->file);
    values[PLACE_LINE] = index_encode_line(place.line, function->start_line);
    values[PLACE_COLUMN] = place.column;
    values[PLACE_DISCRIMINATOR] = place.discriminator;
}

/* The readers bound the depth of this recursion. */
static uint32_t number_scope(Writer *writer, const CodeUnit *unit, uint32_t local)
{
    CodeScope *scope = &g_array_index(unit->scopes, CodeScope, local);
    if (local == 0 || scope->index_number)
        return scope->index_number;
    PackedRow row = {0};
    if (scope->parent) {
        uint32_t parent = number_scope(writer, unit, scope->parent);
        row.values[SCOPE_PARENT_DISTANCE] = writer->tables[PART_SCOPES].count + 1 - parent;
        encode_place(writer, unit, scope->parent, scope->call, row.values + SCOPE_PLACE);
    }
    row.values[SCOPE_FUNCTION] = number_function(writer, unit, scope->function);
    return scope->index_number = packed_writer_add(&writer->tables[PART_SCOPES], &row);
}

static uint32_t clamp_size(uint64_t begin, uint64_t end)
{
    return MIN(end - begin, UINT32_MAX);
}

static uint32_t number_symbol(Writer *writer, const ElfSymbol *symbol)
{
    PackedRow row = {.key = symbol->begin};
    row.values[SYMBOL_NAME] = text_pool_number(&writer->names, symbol->name);
    row.values[SYMBOL_FILE] = text_pool_number(&writer->files, symbol->file);
    row.values[SYMBOL_SIZE] = clamp_size(symbol->begin, symbol->end);
    return packed_writer_add(&writer->tables[PART_SYMBOLS], &row);
}

static void write_row(Writer *writer, const PackedRow *row, RowTraits traits)
{
    if (memcmp(row->values, writer->row.values, sizeof row->values) == 0)
        return;
    uint64_t size = row->key - writer->row.key;
    RowTraits last = writer->traits;
    writer->header.named_bytes += last.has_name || writer->row.values[ROW_SYMBOL] ? size : 0;
    writer->header.line_bytes += last.has_line ? size : 0;
    writer->header.scope_bytes += last.has_line && last.has_start_line ? size : 0;
    writer->header.bare_line_bytes += last.has_line && !last.has_start_line && !last.is_assembly ? size : 0;
    packed_writer_add(&writer->tables[PART_ROWS], row);
    writer->row = *row;
    writer->traits = traits;
}

/* Takes rows at rising addresses, and adds a row wherever a symbol begins or ends between them. */
static void write_row_with_symbols(Writer *writer, PackedRow row, RowTraits traits)
{
    const GArray *symbols = writer->content->symbols->sorted;
    row.values[ROW_SYMBOL] = writer->row.values[ROW_SYMBOL];
    for (; writer->next_symbol_edge < 2 * (size_t)symbols->len; writer->next_symbol_edge++) {
        size_t number = writer->next_symbol_edge / 2;
        const ElfSymbol *symbol = &g_array_index(symbols, ElfSymbol, number);
        bool is_end = writer->next_symbol_edge % 2;
        uint64_t edge = is_end ? symbol->end : symbol->begin;
        if (edge > row.key)
            break;
        if (is_end && number + 1 < symbols->len && symbol[1].begin == edge)
            continue;
        row.values[ROW_SYMBOL] = is_end ? 0 : number_symbol(writer, symbol);
        if (edge < row.key) {
            PackedRow between = writer->row;
            between.key = edge;
            between.values[ROW_SYMBOL] = row.values[ROW_SYMBOL];
            write_row(writer, &between, writer->traits);
        }
    }
    write_row(writer, &row, traits);
}

static void write_code_row(Writer *writer, const CodeUnit *unit, uint64_t address, const CodeRow *code)
{
    PackedRow row = {.key = address, .values[ROW_SCOPE] = number_scope(writer, unit, code->scope)};
    encode_place(writer, unit, code->scope, code->place, row.values + ROW_PLACE);
    const CodeFunction *root = function_of(unit, g_array_index(unit->scopes, CodeScope, code->scope).root);
    write_row_with_symbols(writer, row,
                           (RowTraits){.has_name = root->name != NULL,
                                       .has_line = code->place.file != 0,
                                       .has_start_line = root->start_line != 0,
                                       .is_assembly = unit->is_assembly});
}

static void write_rows(Writer *writer, const GArray *coverage)
{
    for (guint i = 0; i < coverage->len; i++) {
        const Interval *part = intervals_at(coverage, i);
        const CodeUnit *unit = writer->content->units->pdata[part->value];
        const CodeRow *rows = (const CodeRow *)unit->rows->data;
        size_t next = code_rows_up_to(rows, unit->rows->len, part->begin);
        write_code_row(writer, unit, part->begin, next ? &rows[next - 1] : &(CodeRow){0});
        for (; next < unit->rows->len && rows[next].address < part->end; next++)
            write_code_row(writer, unit, rows[next].address, &rows[next]);
        if (i + 1 == coverage->len || part[1].begin > part->end)
            write_row_with_symbols(writer, (PackedRow){.key = part->end}, (RowTraits){0});
    }
    if (writer->row.key < UINT64_MAX)
        write_row_with_symbols(writer, (PackedRow){.key = UINT64_MAX}, (RowTraits){0});
}

static GArray *merge_coverage(const GPtrArray *units)
{
    GArray *coverage = intervals_new();
    for (guint i = 0; i < units->len; i++) {
        const GArray *own = ((const CodeUnit *)units->pdata[i])->coverage;
        for (guint j = 0; j < own->len; j++)
            intervals_add(coverage, (Interval){intervals_at(own, j)->begin, intervals_at(own, j)->end, i, .value = i});
    }
    intervals_flatten(coverage);
    return coverage;
}

/* In these pieces, value is a name's number and extra whether calls land on begin. */
static void add_unit_pieces(Writer *writer, const GArray *coverage, GArray *pieces)
{
    for (guint i = 0; i < writer->content->units->len; i++) {
        const CodeUnit *unit = writer->content->units->pdata[i];
        for (guint j = 0; j < unit->pieces->len; j++) {
            Interval piece = *intervals_at(unit->pieces, j);
            const Interval *owner = intervals_find(coverage, piece.begin);
            /* An assembler describes every alias as a function, where the symbol table's choice is better. */
            if (!owner || owner->value != i || unit->is_assembly)
                continue;
            piece.rank = pieces->len;
            piece.value =
                text_pool_number(&writer->names, g_array_index(unit->functions, CodeFunction, piece.value).name);
            if (piece.value)
                intervals_add(pieces, piece);
        }
    }
    intervals_flatten(pieces);
}

static void add_symbol_pieces(Writer *writer, GArray *pieces)
{
    g_autoptr(GArray) added = intervals_new();
    const GArray *symbols = writer->content->symbols->sorted;
    for (guint i = 0; i < symbols->len; i++) {
        const ElfSymbol *symbol = &g_array_index(symbols, ElfSymbol, i);
        if (intervals_find(pieces, symbol->begin))
            continue;
        const char *cold = elf_symbol_cold_suffix(symbol->name), *name = symbol->name;
        if (cold)
            name = g_string_chunk_insert_len(writer->made_names, name, cold - name);
        intervals_add(added, (Interval){symbol->begin, symbol->end, .rank = UINT64_MAX,
                                        .value = text_pool_number(&writer->names, name), .extra = !cold});
    }
    g_array_append_vals(pieces, added->data, added->len);
    intervals_flatten(pieces);
}

static void write_pieces(Writer *writer, const GArray *coverage)
{
    g_autoptr(GArray) pieces = intervals_new();
    add_unit_pieces(writer, coverage, pieces);
    add_symbol_pieces(writer, pieces);
    for (guint i = 0; i < pieces->len; i++) {
        const Interval *piece = intervals_at(pieces, i);
        PackedRow row = {.key = piece->begin};
        row.values[PIECE_NAME] = piece->value;
        row.values[PIECE_IS_ENTRY] = piece->extra;
        row.values[PIECE_SIZE] = clamp_size(piece->begin, piece->end);
        packed_writer_add(&writer->tables[PART_PIECES], &row);
    }
}

static GPtrArray *finish_parts(Writer *writer, unsigned threads)
{
    const IndexContent *content = writer->content;
    for (guint i = 0; i < content->units->len; i++)
        text_pool_number(&writer->split_paths, ((const CodeUnit *)content->units->pdata[i])->split_path);
    const GString *all_names = writer->names.list.bytes;
    if (memmem(all_names->str, all_names->len, ".__uniq.", strlen(".__uniq.")))
        writer->header.flags |= FLAG_UNIQUE_NAMES;

    GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (size_t i = 0; i < TABLE_COUNT; i++)
        g_ptr_array_add(parts, packed_writer_finish(&writer->tables[i]));
    g_ptr_array_add(parts, list_writer_finish(&writer->names.list));
    g_ptr_array_add(parts, list_writer_finish(&writer->files.list));
    g_ptr_array_add(parts, list_writer_finish(&writer->split_paths.list));
    List names = {0};
    list_open(&names, cursor_from_bytes(parts->pdata[PART_NAMES]), NULL);
    g_ptr_array_add(parts, text_pool_demangle(&names, threads, &writer->header.readable_bytes));
    for (size_t i = 0; i < G_N_ELEMENTS(content->sections); i++)
        g_ptr_array_add(parts, g_bytes_new_static(content->sections[i].at, cursor_remaining(&content->sections[i])));
    return parts;
}

static bool write_file(IndexHeader *header, const GPtrArray *parts, FILE *out, GError **error)
{
    memcpy(header->magic, INDEX_MAGIC, sizeof header->magic);
    header->version = SYM_INDEX_VERSION;
    header->file_size = sizeof *header;
    for (size_t i = 0; i < PART_COUNT; i++) {
        size_t size = g_bytes_get_size(parts->pdata[i]);
        if (size > UINT32_MAX)
            return error_fail(error, ANNEAL_ERROR_TOO_LARGE, "split the program into libraries",
                              "a table of the index would pass the limit of 4 GiB");
        header->parts[i].offset = header->file_size;
        header->parts[i].size = size;
        header->file_size += size + -size % 8;
    }
    fwrite(header, sizeof *header, 1, out);
    for (size_t i = 0; i < PART_COUNT; i++) {
        if (header->parts[i].size == 0)
            continue;
        fwrite(g_bytes_get_data(parts->pdata[i], NULL), 1, header->parts[i].size, out);
        fwrite((const char[8]){0}, 1, -header->parts[i].size % 8, out);
    }
    if (fflush(out) != 0 || ferror(out))
        return error_fail(error, errno == ENOSPC || errno == EDQUOT ? ANNEAL_ERROR_UNAVAILABLE : ANNEAL_ERROR_FAILED,
                          "free some disk space", "cannot write the index: %s", strerror(errno));
    return true;
}

bool index_write(const IndexContent *content, unsigned threads, FILE *out, GError **error)
{
    g_auto(Writer) writer;
    writer_init(&writer, content);
    g_autoptr(GArray) coverage = merge_coverage(content->units);
    write_rows(&writer, coverage);
    write_pieces(&writer, coverage);
    index_summarize(content->units, coverage, &writer.header);
    g_autoptr(GPtrArray) parts = finish_parts(&writer, threads);
    return write_file(&writer.header, parts, out, error);
}
