/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#include "unwind.h"

#include "runtimes/dispatch.h"

enum { MAX_LINKED_FILES = 16384, UCONTEXT_REGISTERS_OFFSET = 40, PT_REGS_CS = 17, NO_BLOCK = 1, ALL_KNOWN = 0x1ffff };
enum { CACHE_LINE_BYTES = 64 };
/* A runtime can take steps that record nothing. */
enum { MAX_STEPS = 4 * WALK_MAX_FRAMES };

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, MAX_LINKED_FILES);
    __type(key, u32);
    __type(value, UnwindFile);
} unwind_files SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, MAX_CHUNKS);
    __type(key, u64);
    __type(value, UnwindChunk);
} unwind_chunks SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, MAX_RULES);
    __uint(key_size, sizeof(u32));
    __uint(value_size, sizeof(UnwindRule));
} unwind_rules SEC(".maps");

/* Rules that were searched for lately, here and in each Recent. A word has a packed rule in its low bits, and above
 * them those of its Location's hash. File numbers are not reused, so it never goes stale. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, MAX_RULES);
    __type(key, u32);
    __type(value, u64);
} unwind_memory SEC(".maps");

/* A search would wait for these cache lines one after another. Asked for together, they arrive together. */
INLINE void fetch_together(const void *memory, u32 size)
{
#pragma unroll
    for (u32 at = 0; at < size; at += CACHE_LINE_BYTES)
        (void)((const volatile u8 *)memory)[at];
}

/* The value for an offset in one chunk, or -1. */
GLOBAL int unwind_search(u64 key, u32 offset)
{
    const UnwindChunk *chunk = bpf_map_lookup_elem(&unwind_chunks, &key);
    if (!chunk)
        return -1;
    fetch_together(chunk, sizeof *chunk);
    u64 row = 0;
    for (u64 step = 256; step; step /= 2) {
        u64 next = wrap(row + step, 512);
        if (next < CHUNK_ROWS && chunk->offsets[next] <= offset)
            row = next;
    }
    row = wrap(row, 512);
    return row < CHUNK_ROWS ? chunk->values[row] : -1;
}

/* The number of a location's rule, or -1 if its file's table is not loaded. */
GLOBAL int unwind_look_up(Location location)
{
    u32 number = LOCATION_FILE(location);
    const UnwindFile *file = bpf_map_lookup_elem(&unwind_files, &number);
    if (!file)
        return -1;
    u32 found = file->root;
    for (u32 level = 0; level < TABLE_MAX_LEVELS && wrap(level, 4) < file->levels; level++)
        found = unwind_search(CHUNK_KEY(file->table, found), LOCATION_OFFSET(location) + file->bias);
    return (int)found;
}

/* A packed rule is its number, or for the commonest kind the rule itself, in words of the stack. */
enum { PLACE_BITS = 5, OFFSET_SHIFT = 2 * PLACE_BITS, BY_RBP = 1 << 22, BY_NUMBER = 1 << 23, PACKED_LIMIT = 1 << 24 };
enum { PLACE_MASK = (1 << PLACE_BITS) - 1, OFFSET_MASK = (BY_RBP >> OFFSET_SHIFT) - 1, WORD_BYTES = 8 };

/* PACKED_LIMIT if the location's table is not loaded. */
INLINE u32 search_and_pack(Location location)
{
    u32 number = unwind_look_up(location);
    const UnwindRule *rule = bpf_map_lookup_elem(&unwind_rules, &number);
    if (!rule)
        return PACKED_LIMIT;
    u32 offset = rule->offset, rbp = -rule->rbp, rbx = -rule->rbx;
    if (rule->kind != RULE_REGISTER || rule->holder || (rule->base != DWARF_RSP && rule->base != DWARF_RBP) ||
        offset & ~(OFFSET_MASK * WORD_BYTES) || (rbp | rbx) & ~(PLACE_MASK * WORD_BYTES))
        return BY_NUMBER | number;
    return (rule->base == DWARF_RBP ? BY_RBP : 0) | offset / WORD_BYTES << OFFSET_SHIFT |
           rbp / WORD_BYTES << PLACE_BITS | rbx / WORD_BYTES;
}

INLINE bool unpack_rule(Unwinder *u, u32 packed)
{
    if (RARELY(packed & BY_NUMBER)) {
        u32 number = packed % BY_NUMBER;
        const UnwindRule *rule = bpf_map_lookup_elem(&unwind_rules, &number);
        if (rule)
            u->rule = *rule;
        return rule != NULL;
    }
    u->rule = (UnwindRule){.kind = RULE_REGISTER,
                           .base = packed & BY_RBP ? DWARF_RBP : DWARF_RSP,
                           .offset = (s32)(packed >> OFFSET_SHIFT & OFFSET_MASK) * WORD_BYTES,
                           .rbp = (s16) - ((packed >> PLACE_BITS & PLACE_MASK) * WORD_BYTES),
                           .rbx = (s16) - ((packed & PLACE_MASK) * WORD_BYTES)};
    return true;
}

/* Fills u->rule. */
INLINE bool find_rule(Unwinder *u, Location location)
{
    u64 hash = hash_in(0, location), tag = hash & -(u64)PACKED_LIMIT;
    Recent *recent = recent_at(u->recent);
    u64 packed = recent ? recent->rules[wrap(hash, RECENT_RULES)] ^ tag : PACKED_LIMIT;
    if (packed < PACKED_LIMIT)
        return unpack_rule(u, packed);
    u32 index = hash % MAX_RULES;
    volatile u64 *remembered = bpf_map_lookup_elem(&unwind_memory, &index);
    if (!remembered)
        return false;
    packed = *remembered ^ tag;
    if (packed >= PACKED_LIMIT) {
        packed = search_and_pack(location);
        if (packed >= PACKED_LIMIT)
            return false;
        *remembered = tag | packed;
    }
    /* The interrupted instruction is seldom the same twice, but its callers are. */
    if (recent && !u->is_exact)
        recent->rules[wrap(hash, RECENT_RULES)] = tag | packed;
    return unpack_rule(u, packed);
}

GLOBAL int unwind_lacks_rule(Unwinder *u)
{
    return u && find_rule(u, u->location) && u->rule.kind == RULE_GUESS;
}

/* A wrong guess can point anywhere, and a device's memory must never be read. */
GLOBAL int unwind_read_block(Unwinder *u, u64 block)
{
    if (!u)
        return false;
    bool is_in_last_page = u->block_address != NO_BLOCK && (u->block_address ^ block) < PAGE_BYTES;
    u->block_address = NO_BLOCK;
    if (!is_in_last_page) {
        int index = space_find(&u->space, block);
        if (index < 0 ||
            (u->space.regions[wrap(index, SPACE_MAX_REGIONS)].flags & (REGION_WRITE | REGION_OPAQUE)) != REGION_WRITE)
            return false;
    }
    if (!thread_read(u->block, sizeof u->block, block))
        return false;
    u->block_address = block;
    return true;
}

/* Fills u->location. */
GLOBAL int unwind_locate(Unwinder *u)
{
    if (!u)
        return 0;
    /* A call can be its function's last instruction, so a return address is looked up one byte earlier. */
    u64 address = u->reg[DWARF_RIP] - !u->is_exact;
    const Region *last = &u->space.regions[wrap(u->region, SPACE_MAX_REGIONS)];
    if (u->region >= u->space.count || address - last->start >= last->end - last->start)
        u->region = space_find(&u->space, address);
    u->location = u->region < SPACE_MAX_REGIONS
                      ? region_locate(&u->space, &u->space.regions[wrap(u->region, SPACE_MAX_REGIONS)], address)
                      : 0;
    return 0;
}

/* places says where in u->saved each of DWARF's registers is. */
INLINE void take_all_registers(Unwinder *u, const u8 places[DWARF_REGISTERS])
{
#pragma unroll
    for (int i = 0; i < DWARF_REGISTERS; i++)
        u->reg[i] = u->saved[places[i]];
    u->known = ALL_KNOWN;
    u->is_exact = true;
}

GLOBAL int unwind_through_signal(Unwinder *u)
{
    const u8 in_sigcontext[] = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16};
    for (int i = 0; i < DWARF_REGISTERS; i++) {
        if (!u || !unwind_read(u, u->reg[DWARF_RSP] + UCONTEXT_REGISTERS_OFFSET + i * sizeof(u64)))
            return WALK_UNREADABLE;
        u->saved[i] = u->word;
    }
    take_all_registers(u, in_sigcontext);
    return WALK_GOES_ON;
}

/* Returns the register's bit if the caller's value is now in it. */
INLINE u32 restore(Unwinder *u, int number, s16 place, u64 cfa)
{
    if (place == SAVED_NOWHERE)
        return u->known & 1 << number;
    if (place == SAVED_LOST || !unwind_read(u, place == SAVED_AT_RBP ? u->reg[DWARF_RBP] : cfa + place))
        return 0;
    u->reg[number] = u->word;
    return 1 << number;
}

GLOBAL int unwind_follow_rule(Unwinder *u)
{
    if (!u || !(u->known >> u->rule.base & 1) || (u->rule.holder && !(u->known >> u->rule.holder & 1)))
        return WALK_NO_RULE;
    const UnwindRule *rule = &u->rule;
    u64 cfa = u->reg[wrap(rule->base, 16)] + rule->offset;
    if (rule->kind == RULE_PLT && (s16)(u->reg[DWARF_RIP] & 15) >= rule->extra)
        cfa += sizeof(u64);
    if (rule->kind == RULE_INDIRECT) {
        if (!unwind_read(u, cfa))
            return WALK_UNREADABLE;
        cfa = u->word + rule->extra;
    }
    if (!rule->holder && !unwind_read(u, cfa - sizeof(u64)))
        return WALK_UNREADABLE;
    u->reg[DWARF_RIP] = rule->holder ? u->reg[wrap(rule->holder, 16)] : u->word;
    u32 known = restore(u, DWARF_RBX, rule->rbx, cfa);
    u->known = known | restore(u, DWARF_RBP, rule->rbp, cfa) | 1 << DWARF_RSP;
    u->reg[DWARF_RSP] = cfa;
    u->is_exact = false;
    return WALK_GOES_ON;
}

/* Records one frame, and moves to its caller. */
GLOBAL int unwind_step(Unwinder *u)
{
    if (!u)
        return WALK_UNREADABLE;
    Location location = u->location;
    if (LOCATION_FILE(location) == FILE_NONE)
        return u->rule.kind == RULE_GUESS ? WALK_NO_RULE : WALK_UNREADABLE;
    if (unwind_is_full(u))
        return WALK_TOO_DEEP;
    u64 *frame = unwind_append(u, location);
    if (!u->known)
        return WALK_NO_RULE;
    if (!find_rule(u, location))
        return WALK_NOT_LOADED;

    u8 kind = u->rule.kind;
    /* A guess that leads down the stack could go round in circles. */
    if (kind == RULE_UNSUPPORTED || (kind == RULE_GUESS && u->reg[DWARF_RBP] < u->reg[DWARF_RSP]))
        return WALK_NO_RULE;
    if (kind == RULE_ROOT || (kind == RULE_FRAME_POINTER && !u->reg[DWARF_RBP]))
        return WALK_COMPLETE;
    if (kind == RULE_SIGNAL) {
        *frame += !u->is_exact; /* nothing called it */
        return unwind_through_signal(u);
    }
    if (kind == RULE_GUESS || kind == RULE_FRAME_POINTER)
        u->rule = (UnwindRule){.kind = kind, .base = DWARF_RBP, .offset = 16, .rbp = -16, .rbx = SAVED_LOST};
    int end = unwind_follow_rule(u);
    return end != WALK_GOES_ON && kind == RULE_GUESS ? WALK_NO_RULE : end;
}

static long take_step(__attribute__((unused)) u64 index, void *context)
{
    Unwinder *u = *(Unwinder **)context;
    unwind_locate(u);
    int end = runtimes_step(u);
    if (end == WALK_NATIVE)
        end = unwind_step(u);
    u->record.end = end == WALK_GOES_ON ? end : runtimes_end(u, end);
    if (u->record.end == WALK_GOES_ON)
        return 0;
    return 1;
}

GLOBAL int unwind_user_stack(Unwinder *u)
{
    const u8 in_pt_regs[] = {10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16};
    if (!u)
        return 0;
    take_all_registers(u, in_pt_regs);
    if (!u->reg[DWARF_RIP])
        return 0;
    const Recent *recent = recent_at(u->recent);
    if (recent)
        fetch_together(recent->rules, sizeof recent->rules);
    if ((u16)u->saved[PT_REGS_CS] != USER_64_BIT_SEGMENT)
        u->space.vdso = u->known = u->runtime.wanted = 0;
    u->block_address = NO_BLOCK;
    u->rule.kind = RULE_REGISTER;
    runtimes_begin(u);
    repeat(MAX_STEPS, take_step, &u);
    if (u->record.end == WALK_GOES_ON)
        u->record.end = WALK_TOO_DEEP;
    return 0;
}
