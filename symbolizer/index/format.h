/* The index file: a header, then parts at multiples of 8 bytes. Little-endian, and free of pointers.
 * Names, files, functions, scopes and symbols are numbered from 1; 0 means none. */
#pragma once

#include "symbolizer/sym_index.h"

#define INDEX_MAGIC "ANNLSYMX"

typedef enum {
    /* Packed tables, whose columns are listed below. */
    PART_ROWS,
    PART_SCOPES,
    PART_FUNCTIONS,
    PART_SYMBOLS,
    PART_PIECES,
    /* Lists: a u32 count, count + 1 u32 offsets into the bytes that follow, and those bytes. */
    PART_NAMES,          /* NUL-terminated, starting with "" */
    PART_FILES,          /* the same */
    PART_SPLIT_PATHS,    /* the same: the .dwo files that the build names */
    PART_READABLE_NAMES, /* a zstd frame for each NAMES_PER_CHUNK names, holding a list of their demangled forms */
    /* ELF sections, in the order of SymSection. */
    PART_PSEUDO_PROBE,
    PART_PSEUDO_PROBE_DESC,
    PART_COUNT,
} IndexPart;

enum { TABLE_COUNT = PART_PIECES + 1, NAMES_PER_CHUNK = 64, MAX_READABLE_NAME_BYTES = 1 << 16 };

/* A row holds from its key, an address, to the next row's. Its place is relative to its scope's function. */
enum { ROW_SCOPE, ROW_SYMBOL, ROW_PLACE };
/* The call's place is relative to the parent's function. The parent's number is this scope's minus the distance. */
enum { SCOPE_FUNCTION, SCOPE_PARENT_DISTANCE, SCOPE_PLACE };
enum { PLACE_FILE, PLACE_LINE, PLACE_COLUMN, PLACE_DISCRIMINATOR };
enum { FUNCTION_NAME, FUNCTION_FILE, FUNCTION_START_LINE };
/* The key of a symbol or piece is its address. A local symbol's file is the STT_FILE before it. */
enum { SYMBOL_NAME, SYMBOL_FILE, SYMBOL_SIZE };
enum { PIECE_NAME, PIECE_IS_ENTRY, PIECE_SIZE };

typedef struct {
    char magic[8];
    uint32_t version; /* SYM_INDEX_VERSION */
    uint32_t flags;
    uint64_t file_size;
    uint64_t readable_bytes; /* of PART_READABLE_NAMES, decompressed */
    uint64_t named_bytes, line_bytes, scope_bytes, bare_line_bytes;
    uint32_t machine, detail, compiler, compiler_major, missing_split_units, damaged_units;
    BuildId id, missing_alt;
    struct {
        uint64_t offset, size;
    } parts[PART_COUNT];
} IndexHeader;

G_STATIC_ASSERT(sizeof(IndexHeader) == 216 + 16 * PART_COUNT);

enum {
    FLAG_DISCRIMINATORS = 1 << 0,
    FLAG_FS_DISCRIMINATORS = 1 << 1,
    FLAG_UNIQUE_NAMES = 1 << 2,
    FLAG_BOLT_OUTPUT = 1 << 3,
};

/* A place is nearly always in its function's file and near its start, so that is what takes the fewest bits: the file
 * is exclusive-ored with the function's, and a line other than 0 is 1 + its zigzag distance from the start. */
static inline uint32_t index_encode_line(uint32_t line, uint32_t start_line)
{
    uint32_t distance = line - start_line;
    return line ? (distance << 1 ^ -(distance >> 31)) + 1 : 0;
}

static inline uint32_t index_decode_line(uint32_t code, uint32_t start_line)
{
    return code ? start_line + ((code - 1) >> 1 ^ -((code - 1) & 1)) : 0;
}
