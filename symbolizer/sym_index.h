/* The mapped index of one build: ELF virtual address to inline chain. Read-only, so threads can share one.
 * Returned strings live as long as the index. */
#pragma once

#include "base/build_id.h"

enum { SYM_MAX_FRAMES = 256 };

/* Rises whenever the format or the answers change. An index of another version does not open, and is made again
 * from its debug files, so whoever stores indexes should put this in their names. */
enum { SYM_INDEX_VERSION = 1 };

typedef struct SymIndex SymIndex;

SymIndex *sym_index_open(const char *path, GError **error);
/* Keeps a reference to bytes, which must start at a multiple of 8. */
SymIndex *sym_index_from_bytes(GBytes *bytes, GError **error);
void sym_index_free(SymIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SymIndex, sym_index_free)

/* How much the debug file told us, poorest first. */
typedef enum {
    SYM_DETAIL_NONE,
    SYM_DETAIL_NAMES,  /* a symbol table */
    SYM_DETAIL_LINES,  /* lines, but no function start lines: too little for a profile */
    SYM_DETAIL_SCOPES, /* lines, start lines and inlined calls */
} SymDetail;

typedef enum {
    SYM_COMPILER_UNKNOWN,
    SYM_COMPILER_CLANG,
    SYM_COMPILER_GCC,
    SYM_COMPILER_RUST,
    SYM_COMPILER_GO,
} SymCompiler;

typedef struct {
    BuildId id;
    uint16_t machine; /* EM_* */
    SymDetail detail;
    SymCompiler compiler;    /* the one that made most of the code */
    uint32_t compiler_major; /* for Rust and Go, the number after "1." */
    bool has_discriminators;
    bool has_fs_discriminators; /* LLVM's flow-sensitive ones */
    bool has_pseudo_probes;
    bool has_unique_names; /* clang's -funique-internal-linkage-names */
    bool is_bolt_output;
    BuildId missing_alt;          /* the dwz alt file that was needed and not given; size 0 if none */
    uint32_t missing_split_units; /* units whose .dwo was not given */
    uint32_t damaged_units;       /* units that could not be read, and were left out */
    /* Bytes of code that have a name, a line, and a function with a start line. */
    uint64_t named_bytes, line_bytes, scope_bytes;
    uint64_t bare_line_bytes; /* compiled code with lines but no start line, as from plain -gline-tables-only */
} SymIndexInfo;

const SymIndexInfo *sym_index_info(const SymIndex *index);

/* The most memory that the index can come to hold: its mapping, and its demangled names once they are used. */
size_t sym_index_size(const SymIndex *index);

typedef enum { SYM_SECTION_PSEUDO_PROBE, SYM_SECTION_PSEUDO_PROBE_DESC } SymSection;

/* An ELF section kept as it was; *size is 0 if the build has none. */
const uint8_t *sym_index_section(const SymIndex *index, SymSection section, size_t *size);

typedef struct {
    const char *function; /* the linkage name, else the plain name; "" if unknown */
    const char *file;     /* "" if unknown */
    uint32_t start_line;  /* the line on which function is declared; 0 if unknown */
    /* The place in function: the instruction's own in the innermost frame, else that of the inlined call. */
    uint32_t line, column;
    uint32_t discriminator; /* as the compiler wrote it */
    uint32_t name_number;   /* for sym_index_demangled; equal numbers mean equal names */
} SymFrame;

/* A frame's function as people write it: demangled if it is C++ or Rust, else unchanged. */
const char *sym_index_demangled(const SymIndex *index, uint32_t name_number);

/* The half-open range of addresses around a lookup that have the same answer. */
typedef struct {
    uint64_t begin, end;
} SymSpan;

/* Fills frames, innermost first, and returns how many; 0 where nothing is known. Code that the debug info gives no
 * function takes its symbol's name. Unless span is NULL it is always set, so stepping to span->end walks any range. */
size_t sym_index_lookup(const SymIndex *index, uint64_t address, SymFrame frames[SYM_MAX_FRAMES], SymSpan *span);

/* One contiguous piece of a function's machine code. A function split into hot and cold has several. */
typedef struct {
    uint64_t begin, end;
    const char *function; /* as in SymFrame; the same pointer for every piece of a function */
    const char *symbol;   /* the ELF symbol at begin, such as "f.cold"; "" if there is none */
    bool is_entry;        /* calls to the function land on begin */
} SymPiece;

/* Pieces are numbered in address order and do not overlap. */
size_t sym_index_piece_count(const SymIndex *index);
SymPiece sym_index_piece(const SymIndex *index, size_t number);
bool sym_index_find_piece(const SymIndex *index, uint64_t address, size_t *number);

/* An ELF symbol of code. Of several at one address, the index keeps the one that llvm-symbolizer prints. */
typedef struct {
    uint64_t begin, end;
    const char *name;
} SymSymbol;

/* Symbols are numbered in address order and do not overlap. */
SymSymbol sym_index_symbol(const SymIndex *index, size_t number);
bool sym_index_find_symbol(const SymIndex *index, uint64_t address, size_t *number);
