#include "symbolizer/sym_index.h"

#include <stdatomic.h>
#include <zstd.h>

#include "symbolizer/index/format.h"
#include "symbolizer/index/lookup.h"
#include "symbolizer/index/packed_table.h"

/* No chain that the indexer writes is longer, so this only stops a damaged one. */
enum { MAX_SCOPE_DEPTH = 4096 };

typedef struct {
    List names;
    uint32_t bytes[];
} ReadableChunk;

struct SymIndex {
    GBytes *bytes;
    SymIndexInfo info;
    Cursor parts[PART_COUNT];
    PackedTable tables[TABLE_COUNT];
    List names, files, split_paths, readable_frames;
    uint64_t readable_bytes;
    ReadableChunk *_Atomic *readable_chunks; /* each decompressed by the first thread to need it */
};

static const char REBUILD[] = "delete it, and it will be made again from the debug files";

static bool check_header(const IndexHeader *header, size_t size, GError **error)
{
    if (size < sizeof *header || memcmp(header->magic, INDEX_MAGIC, sizeof header->magic) != 0)
        return error_fail(error, ANNEAL_ERROR_INVALID, REBUILD, "not a symbol index");
    if (header->version != SYM_INDEX_VERSION)
        return error_fail(error, ANNEAL_ERROR_INVALID, REBUILD, "a symbol index of version %u, where %d is current",
                          header->version, SYM_INDEX_VERSION);
    bool sound = header->file_size == size && header->detail <= SYM_DETAIL_SCOPES &&
                 header->compiler <= SYM_COMPILER_GO && header->id.size <= BUILD_ID_MAX_BYTES &&
                 header->missing_alt.size <= BUILD_ID_MAX_BYTES;
    for (size_t i = 0; i < PART_COUNT; i++) {
        uint64_t offset = header->parts[i].offset;
        sound &= offset % 8 == 0 && offset <= size && header->parts[i].size <= size - offset;
    }
    return sound || error_fail(error, ANNEAL_ERROR_INVALID, REBUILD, "the symbol index is damaged or cut short");
}

static SymIndexInfo info_from_header(const IndexHeader *header)
{
    return (SymIndexInfo){
        .id = header->id,
        .machine = header->machine,
        .detail = header->detail,
        .compiler = header->compiler,
        .compiler_major = header->compiler_major,
        .has_discriminators = header->flags & FLAG_DISCRIMINATORS,
        .has_fs_discriminators = header->flags & FLAG_FS_DISCRIMINATORS,
        .has_pseudo_probes = header->parts[PART_PSEUDO_PROBE].size > 0,
        .has_unique_names = header->flags & FLAG_UNIQUE_NAMES,
        .is_bolt_output = header->flags & FLAG_BOLT_OUTPUT,
        .missing_alt = header->missing_alt,
        .missing_split_units = header->missing_split_units,
        .damaged_units = header->damaged_units,
        .named_bytes = header->named_bytes,
        .line_bytes = header->line_bytes,
        .scope_bytes = header->scope_bytes,
        .bare_line_bytes = header->bare_line_bytes,
    };
}

static bool open_parts(SymIndex *index, GError **error)
{
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        if (!packed_table_open(&index->tables[i], index->parts[i], error))
            return false;
    }
    return list_open(&index->names, index->parts[PART_NAMES], error) &&
           list_open(&index->files, index->parts[PART_FILES], error) &&
           list_open(&index->split_paths, index->parts[PART_SPLIT_PATHS], error) &&
           list_open(&index->readable_frames, index->parts[PART_READABLE_NAMES], error);
}

SymIndex *sym_index_from_bytes(GBytes *bytes, GError **error)
{
    size_t size;
    const IndexHeader *header = g_bytes_get_data(bytes, &size);
    if (!check_header(header, size, error))
        return NULL;
    g_autoptr(SymIndex) index = g_new0(SymIndex, 1);
    index->bytes = g_bytes_ref(bytes);
    index->info = info_from_header(header);
    index->readable_bytes = header->readable_bytes;
    for (size_t i = 0; i < PART_COUNT; i++)
        index->parts[i] = cursor_new((const char *)header + header->parts[i].offset, header->parts[i].size);
    if (!open_parts(index, error)) {
        g_prefix_error(error, "the symbol index is damaged: ");
        return NULL;
    }
    index->readable_chunks = g_malloc0_n(index->readable_frames.count, sizeof(ReadableChunk *));
    return g_steal_pointer(&index);
}

SymIndex *sym_index_open(const char *path, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    if (!file)
        return NULL;
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(file);
    SymIndex *index = sym_index_from_bytes(bytes, error);
    if (!index)
        g_prefix_error(error, "%s: ", path);
    return index;
}

void sym_index_free(SymIndex *index)
{
    if (!index)
        return;
    for (size_t i = 0; index->readable_chunks && i < index->readable_frames.count; i++)
        g_free(index->readable_chunks[i]);
    g_free((void *)index->readable_chunks);
    g_bytes_unref(index->bytes);
    g_free(index);
}

const SymIndexInfo *sym_index_info(const SymIndex *index)
{
    return &index->info;
}

size_t sym_index_size(const SymIndex *index)
{
    return g_bytes_get_size(index->bytes) + index->readable_bytes;
}

const uint8_t *sym_index_section(const SymIndex *index, SymSection section, size_t *size)
{
    const Cursor *part = &index->parts[PART_PSEUDO_PROBE + section];
    *size = cursor_remaining(part);
    return part->start;
}

ListItem index_name(const SymIndex *index, uint32_t number)
{
    return list_text(&index->names, number);
}

ListItem index_file(const SymIndex *index, uint32_t number)
{
    return list_text(&index->files, number);
}

const List *index_split_paths(const SymIndex *index)
{
    return &index->split_paths;
}

/* A damaged frame gives a chunk with no names. */
static ReadableChunk *decompress_chunk(ListItem frame)
{
    unsigned long long size = ZSTD_getFrameContentSize(frame.text, frame.length);
    if (size > 2ULL * NAMES_PER_CHUNK * MAX_READABLE_NAME_BYTES)
        size = 0;
    ReadableChunk *chunk = g_malloc(sizeof *chunk + size);
    chunk->names = (List){0};
    if (ZSTD_decompress(chunk->bytes, size, frame.text, frame.length) == size)
        list_open(&chunk->names, cursor_new(chunk->bytes, size), NULL);
    return chunk;
}

ListItem index_readable_name(const SymIndex *index, uint32_t number)
{
    ListItem frame = list_item(&index->readable_frames, number / NAMES_PER_CHUNK);
    if (frame.length == 0)
        return index_name(index, number);
    ReadableChunk *_Atomic *slot = &index->readable_chunks[number / NAMES_PER_CHUNK];
    ReadableChunk *chunk = *slot;
    if (!chunk) {
        ReadableChunk *made = decompress_chunk(frame);
        if (atomic_compare_exchange_strong(slot, &chunk, made))
            chunk = made;
        else
            g_free(made);
    }
    ListItem name = list_text(&chunk->names, number % NAMES_PER_CHUNK);
    return name.length ? name : index_name(index, number);
}

const char *sym_index_demangled(const SymIndex *index, uint32_t name_number)
{
    return index_readable_name(index, name_number).text;
}

/* Number 0, which means none, wraps around to a row past the end and so reads as zeros. */
G_ALWAYS_INLINE static inline void read_numbered(const SymIndex *index, IndexPart table, size_t number,
                                                 uint32_t values[PACKED_VALUES])
{
    packed_table_values(&index->tables[table], number - 1, values);
}

/* A lookup on its way out through the inlined calls. */
typedef struct {
    IndexAnswer *answer;
    uint32_t row[PACKED_VALUES]; /* its scope and place are those of the next frame */
    uint32_t scope[PACKED_VALUES];
} Climb;

/* Adds a frame, and returns whether there is another. */
static bool climb_one_frame(const SymIndex *index, Climb *climb, size_t depth)
{
    uint32_t function[PACKED_VALUES], *place = climb->row + ROW_PLACE;
    read_numbered(index, PART_FUNCTIONS, climb->scope[SCOPE_FUNCTION], function);
    /* A chain that is too long keeps its outermost frame. */
    climb->answer->frame_count = MIN(depth + 1, SYM_MAX_FRAMES);
    climb->answer->frames[climb->answer->frame_count - 1] = (IndexFrame){
        .name = function[FUNCTION_NAME],
        .start_file = function[FUNCTION_FILE],
        .start_line = function[FUNCTION_START_LINE],
        .file = place[PLACE_FILE] ^ function[FUNCTION_FILE],
        .line = index_decode_line(place[PLACE_LINE], function[FUNCTION_START_LINE]),
        .column = place[PLACE_COLUMN],
        .discriminator = place[PLACE_DISCRIMINATOR],
    };
    climb->row[ROW_SCOPE] -= climb->scope[SCOPE_PARENT_DISTANCE];
    memcpy(place, climb->scope + SCOPE_PLACE, (PACKED_VALUES - SCOPE_PLACE) * sizeof *place);
    return climb->scope[SCOPE_PARENT_DISTANCE] != 0;
}

void index_lookup(const SymIndex *index, const uint64_t *addresses, size_t count, IndexAnswer *answers)
{
    size_t rows_up_to[INDEX_BATCH];
    Climb climbs[INDEX_BATCH], *unfinished[INDEX_BATCH];
    packed_table_search(&index->tables[PART_ROWS], addresses, count, rows_up_to);
    for (size_t i = 0; i < count; i++) {
        unfinished[i] = &climbs[i];
        climbs[i].answer = &answers[i];
        answers[i].rows_up_to = rows_up_to[i];
        read_numbered(index, PART_ROWS, rows_up_to[i], climbs[i].row);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t symbol[PACKED_VALUES];
        answers[i].symbol = climbs[i].row[ROW_SYMBOL];
        read_numbered(index, PART_SYMBOLS, answers[i].symbol, symbol);
        answers[i].symbol_name = symbol[SYMBOL_NAME];
        answers[i].symbol_file = symbol[SYMBOL_FILE];
    }
    for (size_t depth = 0; count > 0 && depth < MAX_SCOPE_DEPTH; depth++) {
        for (size_t i = 0; i < count; i++)
            read_numbered(index, PART_SCOPES, unfinished[i]->row[ROW_SCOPE], unfinished[i]->scope);
        size_t left = 0;
        for (size_t i = 0; i < count; i++) {
            unfinished[left] = unfinished[i];
            left += climb_one_frame(index, unfinished[left], depth);
        }
        count = left;
    }
}

size_t sym_index_lookup(const SymIndex *index, uint64_t address, SymFrame frames[SYM_MAX_FRAMES], SymSpan *span)
{
    IndexAnswer answer;
    index_lookup(index, &address, 1, &answer);
    if (span) {
        const PackedTable *rows = &index->tables[PART_ROWS];
        uint64_t end = packed_table_key(rows, answer.rows_up_to);
        span->begin = answer.rows_up_to ? packed_table_key(rows, answer.rows_up_to - 1) : 0;
        span->end = end > address ? end : UINT64_MAX; /* even a damaged index lets a walk end */
    }
    IndexFrame *outermost = &answer.frames[answer.frame_count - 1];
    if (!outermost->name)
        outermost->name = answer.symbol_name;
    if (answer.frame_count == 1 && !outermost->name && !outermost->file)
        return 0;
    for (size_t i = 0; i < answer.frame_count; i++) {
        const IndexFrame *frame = &answer.frames[i];
        frames[i] = (SymFrame){
            .function = index_name(index, frame->name).text,
            .file = index_file(index, frame->file).text,
            .start_line = frame->start_line,
            .line = frame->line,
            .column = frame->column,
            .discriminator = frame->discriminator,
            .name_number = frame->name,
        };
    }
    return answer.frame_count;
}

/* Symbols and pieces share the columns that say where they are. */
G_STATIC_ASSERT((int)SYMBOL_SIZE == (int)PIECE_SIZE);

static SymSpan read_extent(const PackedTable *table, size_t number, uint32_t values[PACKED_VALUES])
{
    packed_table_values(table, number, values);
    uint64_t begin = packed_table_key(table, number);
    return (SymSpan){begin, begin + values[SYMBOL_SIZE]};
}

static bool find_extent(const PackedTable *table, uint64_t address, size_t *number)
{
    uint32_t values[PACKED_VALUES];
    size_t found = packed_table_rows_up_to(table, address) - 1;
    SymSpan extent = read_extent(table, found, values);
    if (address < extent.begin || address >= extent.end)
        return false;
    *number = found;
    return true;
}

SymSymbol sym_index_symbol(const SymIndex *index, size_t number)
{
    uint32_t values[PACKED_VALUES];
    SymSpan extent = read_extent(&index->tables[PART_SYMBOLS], number, values);
    return (SymSymbol){extent.begin, extent.end, index_name(index, values[SYMBOL_NAME]).text};
}

bool sym_index_find_symbol(const SymIndex *index, uint64_t address, size_t *number)
{
    return find_extent(&index->tables[PART_SYMBOLS], address, number);
}

size_t sym_index_piece_count(const SymIndex *index)
{
    return index->tables[PART_PIECES].count;
}

SymPiece sym_index_piece(const SymIndex *index, size_t number)
{
    uint32_t values[PACKED_VALUES];
    SymSpan extent = read_extent(&index->tables[PART_PIECES], number, values);
    SymPiece piece = {extent.begin, extent.end, index_name(index, values[PIECE_NAME]).text, "", values[PIECE_IS_ENTRY]};
    size_t symbol;
    if (sym_index_find_symbol(index, piece.begin, &symbol) && sym_index_symbol(index, symbol).begin == piece.begin)
        piece.symbol = sym_index_symbol(index, symbol).name;
    return piece;
}

bool sym_index_find_piece(const SymIndex *index, uint64_t address, size_t *number)
{
    return find_extent(&index->tables[PART_PIECES], address, number);
}
