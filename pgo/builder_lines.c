/* Counts by source line. The rules are those that compilers expect of a sample profile: a line ran as often as its
 * most frequent instruction, and a function's total is the sum over its bytes. */
#include "pgo/builder.h"

/* A discriminator taken apart. */
typedef struct {
    uint32_t kept;   /* what the profile is keyed by */
    uint32_t copies; /* how many iterations of an unrolled or vectorized loop one pass stands for */
} Discriminator;

/* LLVM packs numbers from the low bits up. Each is one set bit for 0, else 7 or 14 bits wide. */
static uint32_t take_llvm_component(uint32_t *bits)
{
    uint32_t value = *bits >> 1;
    if (*bits & 1) {
        *bits >>= 1;
        return 0;
    }
    bool is_wide = value & 0x20;
    *bits >>= is_wide ? 14 : 7;
    return (is_wide ? (value >> 1) & 0xfe0 : 0) | (value & 0x1f);
}

static Discriminator read_discriminator(ProfileFlavor flavor, uint32_t raw)
{
    enum { GCC_COPIES_SHIFT = 8, GCC_COPIES_MASK = 0x7f << GCC_COPIES_SHIFT };
    Discriminator result = {raw, 1};
    if (flavor.scheme == SCHEME_LLVM) {
        result.kept = take_llvm_component(&raw);
        result.copies = take_llvm_component(&raw);
    } else if (flavor.scheme == SCHEME_GCC && flavor.gcc_major >= 16) {
        result = (Discriminator){raw & ~GCC_COPIES_MASK, (raw & GCC_COPIES_MASK) >> GCC_COPIES_SHIFT};
    }
    result.copies = MAX(result.copies, 1);
    return result;
}

static Location locate(const Builder *builder, const SymFrame *frame)
{
    return (Location){(frame->line - frame->start_line) & OFFSET_MASK,
                      read_discriminator(builder->profile->flavor, frame->discriminator).kept};
}

/* The inline chain of an address. */
typedef struct {
    SymFrame frames[SYM_MAX_FRAMES];
    size_t depth;
    SymSpan span;
} Chain;

static bool look_up(const Builder *builder, uint64_t address, Chain *chain)
{
    chain->depth = sym_index_lookup(builder->index, address, chain->frames, &chain->span);
    for (size_t i = 0; i < chain->depth; i++) {
        const SymFrame *frame = &chain->frames[i];
        if (!*frame->function || (!frame->start_line && (frame->line || !*frame->file)))
            return false;
    }
    return chain->depth > 0;
}

/* Returns the innermost scope of a chain, having added total to it and to those around it. */
static ProfileScope *descend(Builder *builder, ProfileScope **recent_function, const Chain *chain, uint64_t total)
{
    ProfileScope *scope = NULL;
    for (size_t i = chain->depth; i-- > 0;) {
        const char *name = builder_name(builder, chain->frames[i].function);
        if (scope) {
            const SymFrame *call = &chain->frames[i + 1];
            scope = scope_inlined(scope, locate(builder, call), name);
            scope->columns |= column_bit(call->column);
        } else {
            if (!*recent_function || (*recent_function)->function != name)
                *recent_function = profile_function(builder->profile, name);
            scope = *recent_function;
        }
        scope->start_line = chain->frames[i].start_line;
        scope->total = saturating_add(scope->total, total);
    }
    return scope;
}

static void add_head(Builder *builder, const char *name, uint64_t count)
{
    ProfileScope *function = profile_function(builder->profile, name);
    function->head = saturating_add(function->head, count);
}

/* Lines that never ran get a count too: to the compiler, 0 means cold and no count means unknown. */
static void add_piece(Builder *builder, const CoveredPiece *covered)
{
    const SymPiece *piece = &covered->piece;
    ProfileScope *function = NULL;
    Chain chain;
    for (uint64_t address = piece->begin, end; address < piece->end; address = end) {
        bool known = look_up(builder, address, &chain);
        end = CLAMP(chain.span.end, address + 1, piece->end);
        if (!known)
            continue;
        CoverageSum sum = covered->total ? coverage_sum(builder->coverage, address, end) : (CoverageSum){0};
        const SymFrame *frame = &chain.frames[0];
        ProfileLine *line = scope_line(descend(builder, &function, &chain, sum.total), locate(builder, frame));
        uint32_t copies = read_discriminator(builder->profile->flavor, frame->discriminator).copies;
        line->count = MAX(line->count, saturating_multiply(sum.peak, copies));
        line->columns |= column_bit(frame->column);
    }
    if (piece->is_entry && covered->entries_from_points)
        add_head(builder, builder_name(builder, piece->function), covered->entries_from_points);
}

void builder_add_lines(Builder *builder)
{
    EACH_ITEM (const CoveredPiece, covered, builder->coverage->pieces)
        add_piece(builder, covered);

    ProfileScope *function = NULL;
    Chain chain;
    EACH_ITEM (const BuilderCall, call, builder->calls) {
        if (call->from && look_up(builder, call->from, &chain)) {
            scope_add_call(descend(builder, &function, &chain, 0), locate(builder, &chain.frames[0]), call->callee,
                           call->count);
        }
        add_head(builder, call->callee, call->head);
    }
}
