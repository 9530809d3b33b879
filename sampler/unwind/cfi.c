#include "sampler/unwind/cfi.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_REMEMBERED = 16, PRIMARY_BITS = 0xc0, RETURN_BELOW_CFA = -8 };

typedef struct {
    const CfiCommon *common;
    Cursor cur;
    CfiState state, remembered[MAX_REMEMBERED];
    unsigned depth;
    uint64_t advance; /* set by an instruction that ends a row */
} Machine;

static bool read_unsigned(Machine *m, uint64_t *value)
{
    return cursor_uleb128(&m->cur, value, NULL);
}

/* Wraps, as the operands are a stranger's. */
static bool read_offset(Machine *m, bool is_signed, int64_t factor, int64_t *offset)
{
    bool ok = is_signed ? cursor_sleb128(&m->cur, offset, NULL) : read_unsigned(m, (uint64_t *)offset);
    *offset = ok ? (int64_t)((uint64_t)*offset * (uint64_t)factor) : 0;
    return ok;
}

static bool read_block(Machine *m, Cursor *block)
{
    uint64_t size;
    return read_unsigned(m, &size) && cursor_slice(&m->cur, size, block, NULL);
}

static bool set_place(Machine *m, uint64_t reg, int16_t place)
{
    if (reg == DWARF_RBP)
        m->state.rule.rbp = place;
    if (reg == DWARF_RBX)
        m->state.rule.rbx = place;
    if (reg == DWARF_RIP) {
        m->state.return_place = place;
        m->state.rule.holder = 0;
        m->state.is_root = false;
    }
    return true;
}

static bool save(Machine *m, uint64_t reg, bool is_signed, int64_t factor)
{
    int64_t offset;
    return read_offset(m, is_signed, factor, &offset) &&
           set_place(m, reg, offset && offset == (int16_t)offset && offset % 8 == 0 ? (int16_t)offset : SAVED_LOST);
}

static bool restore(Machine *m, uint64_t reg)
{
    const CfiState *initial = &m->common->initial;
    if (reg == DWARF_RIP)
        return set_place(m, reg, initial->return_place);
    return set_place(m, reg, reg == DWARF_RBP ? initial->rule.rbp : initial->rule.rbx);
}

static void set_base(UnwindRule *rule, uint64_t reg)
{
    rule->kind = reg < DWARF_RIP ? RULE_REGISTER : RULE_UNSUPPORTED;
    rule->base = reg % DWARF_RIP;
    rule->extra = 0;
}

static void set_offset(UnwindRule *rule, int64_t offset)
{
    rule->offset = (int32_t)offset;
    if (rule->offset != offset)
        rule->kind = RULE_UNSUPPORTED;
}

static bool define_offset(Machine *m, bool is_signed)
{
    int64_t offset;
    bool ok = read_offset(m, is_signed, is_signed ? m->common->data_factor : 1, &offset);
    set_offset(&m->state.rule, offset);
    return ok;
}

static bool skip_if(Cursor *cur, const uint8_t *bytes, size_t size)
{
    return cursor_remaining(cur) >= size && memcmp(cur->at, bytes, size) == 0 && cursor_take(cur, size, NULL, NULL);
}

#define SKIP_IF(cur, ...) skip_if(cur, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

/* Two shapes cover what toolchains and hand-written code use: a linker's PLT, and a saved stack pointer. */
static bool define_by_expression(UnwindRule *rule, Cursor expression)
{
    uint8_t operation;
    int64_t offset;
    uint64_t extra = 0;
    if (!cursor_u8(&expression, &operation, NULL) || operation < DW_OP_breg0 || operation > DW_OP_breg15 ||
        !cursor_sleb128(&expression, &offset, NULL) || offset != (int32_t)offset)
        return false;
    set_base(rule, operation - DW_OP_breg0);
    set_offset(rule, offset);
    if (SKIP_IF(&expression, DW_OP_deref)) {
        rule->kind = RULE_INDIRECT;
        if (SKIP_IF(&expression, DW_OP_plus_uconst) && !cursor_uleb128(&expression, &extra, NULL))
            return false;
    } else if (SKIP_IF(&expression, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and)) {
        rule->kind = RULE_PLT;
        if (!cursor_u8(&expression, &operation, NULL) ||
            !SKIP_IF(&expression, DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus))
            return false;
        extra = (uint64_t)operation - DW_OP_lit0;
    }
    rule->extra = (int16_t)extra;
    return cursor_at_end(&expression) && extra <= INT16_MAX;
}

/* The instructions whose first operand is a register. */
static bool run_on_register(Machine *m, uint8_t opcode, uint64_t reg)
{
    uint64_t other;
    Cursor block;
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        return save(m, reg, opcode == DW_CFA_offset_extended_sf, m->common->data_factor);
    case DW_CFA_restore_extended:
        return restore(m, reg);
    case DW_CFA_same_value:
        return set_place(m, reg, SAVED_NOWHERE);
    case DW_CFA_undefined:
        set_place(m, reg, SAVED_LOST);
        m->state.is_root |= reg == DWARF_RIP;
        return true;
    case DW_CFA_register:
        set_place(m, reg, SAVED_LOST);
        if (!read_unsigned(m, &other))
            return false;
        if (reg == DWARF_RIP && other < DWARF_RIP)
            m->state.rule.holder = other;
        return true;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
    case DW_CFA_GNU_negative_offset_extended:
        return read_unsigned(m, &other) && set_place(m, reg, SAVED_LOST);
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        return read_block(m, &block) &&
               set_place(m, reg,
                         opcode == DW_CFA_expression && SKIP_IF(&block, DW_OP_breg6, 0) && cursor_at_end(&block)
                             ? SAVED_AT_RBP
                             : SAVED_LOST);
    case DW_CFA_def_cfa_register:
        set_base(&m->state.rule, reg);
        return true;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        set_base(&m->state.rule, reg);
        return define_offset(m, opcode == DW_CFA_def_cfa_sf);
    default:
        return false;
    }
}

static bool read_advance(Machine *m, size_t size)
{
    const uint8_t *bytes;
    if (!cursor_take(&m->cur, size, &bytes, NULL))
        return false;
    memcpy(&m->advance, bytes, size);
    return true;
}

static bool run_one(Machine *m)
{
    uint8_t opcode;
    uint64_t operand;
    Cursor block;
    m->advance = 0;
    if (!cursor_u8(&m->cur, &opcode, NULL))
        return false;
    switch (opcode & PRIMARY_BITS ? opcode & PRIMARY_BITS : opcode) {
    case DW_CFA_advance_loc:
        m->advance = opcode & ~PRIMARY_BITS;
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        return read_advance(m, 1 << (opcode - DW_CFA_advance_loc1));
    case DW_CFA_offset:
        return save(m, opcode & ~PRIMARY_BITS, false, m->common->data_factor);
    case DW_CFA_restore:
        return restore(m, opcode & ~PRIMARY_BITS);
    case DW_CFA_nop:
        return true;
    case DW_CFA_GNU_args_size:
        return read_unsigned(m, &operand);
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        return define_offset(m, opcode == DW_CFA_def_cfa_offset_sf);
    case DW_CFA_def_cfa_expression:
        if (!read_block(m, &block))
            return false;
        if (!define_by_expression(&m->state.rule, block))
            m->state.rule.kind = RULE_UNSUPPORTED;
        return true;
    case DW_CFA_remember_state:
        if (m->depth == MAX_REMEMBERED)
            return false;
        m->remembered[m->depth++] = m->state;
        return true;
    case DW_CFA_restore_state:
        if (m->depth == 0)
            return false;
        m->state = m->remembered[--m->depth];
        return true;
    default:
        return read_unsigned(m, &operand) && run_on_register(m, opcode, operand);
    }
}

static UnwindRule rule_of(const CfiState *state)
{
    if (state->is_root)
        return (UnwindRule){.kind = RULE_ROOT};
    if (state->rule.kind == RULE_UNSUPPORTED || (!state->rule.holder && state->return_place != RETURN_BELOW_CFA))
        return (UnwindRule){.kind = RULE_UNSUPPORTED};
    return state->rule;
}

bool cfi_run_initial(CfiCommon *common, Cursor instructions)
{
    common->initial = (CfiState){.rule.kind = RULE_UNSUPPORTED};
    Machine m = {.common = common, .cur = instructions, .state = common->initial};
    while (!cursor_at_end(&m.cur)) {
        if (!run_one(&m))
            return false;
    }
    common->initial = m.state;
    return true;
}

void cfi_run(const CfiCommon *common, Cursor instructions, uint64_t start, uint64_t end, UnwindTable *table)
{
    Machine m = {.common = common, .cur = instructions, .state = common->initial};
    uint64_t address = start;
    while (!cursor_at_end(&m.cur)) {
        if (!run_one(&m)) {
            m.state = (CfiState){.rule.kind = RULE_UNSUPPORTED};
            break;
        }
        uint64_t advance = m.advance * common->code_factor;
        if (advance >= end - address)
            break;
        if (advance)
            unwind_table_add(table, address, rule_of(&m.state));
        address += advance;
    }
    unwind_table_add(table, address, rule_of(&m.state));
    unwind_table_end(table, end);
}
