/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The main loop, and the instructions common enough to be inlined in it: with the kernel's defences against
 * speculation, a call costs more than most instructions do. */
#include "decode.h"
#include "execute.h"
#include "flags.h"
#include "memory.h"

/* Linux 6.1 verifies each round of the inner loop anew, at about 20,000 of its million instructions. */
enum { STEPS_PER_CALL = 8, CALLS_PER_CLOCK_READ = 4, MAX_CALLS = 4096 };

/* Makes the region that holds address the current code. */
GLOBAL int lookahead_enter_code(Machine *m, u64 address)
{
    int index = memory_find_region(m, address);
    if (!m || index < 0)
        return false;
    Region *region = &m->space.regions[wrap(index, SPACE_MAX_REGIONS)];
    u32 file = region_file(&m->space, region);
    if (file == FILE_NONE)
        return machine_stop(m, END_FAULT);
    m->code.start = region->start;
    m->code.size = region->end - region->start;
    m->code.file = LOCATION(file, 0);
    m->code.bias = (u32)(region->file_offset - region->start);
    m->code.volatile_bit = region->flags & REGION_PRISTINE && file != FILE_ANONYMOUS ? 0 : 1ULL << 63;
    return true;
}

INLINE Location locate(const Machine *m, u64 address)
{
    return m->code.file | (u32)(address + m->code.bias);
}

INLINE TraceRange *current_range(Machine *m)
{
    return &m->record.ranges[wrap(m->record.count, TRACE_MAX_RANGES)];
}

/* A range's instructions sit side by side in the cache, from a slot that its start picks. */
INLINE void begin_range(Machine *m, u64 address)
{
    Location first = locate(m, address);
    current_range(m)->first = first;
    m->slot = (u32)(first * 0x9e3779b97f4a7c15 >> 40);
    m->reg[REG_IP].value = address;
    m->last = 0;
}

INLINE void take_branch(Machine *m, Word target)
{
    if (RARELY(target.unknown)) {
        machine_stop(m, END_UNKNOWN_TARGET);
        return;
    }
    if (RARELY(target.value - m->code.start >= m->code.size) && !lookahead_enter_code(m, target.value))
        return;
    current_range(m)->last = m->last;
    if (RARELY(++m->record.count == TRACE_MAX_RANGES - 1))
        machine_stop(m, END_COMPLETE);
    begin_range(m, target.value);
}

INLINE Word shift(Machine *m, const Instruction *in, Word a, Word b)
{
    Word count = shift_count(in, b);
    u32 size = in->size, by = (u32)count.value, before = (by - 1) & 63, top = top_shift(size);
    Word result;
    u64 carry;
    if (in->op == OP_SHL) {
        result = (Word){a.value << by, a.unknown << by};
        carry = a.value << top << before >> 63;
    } else if (in->op == OP_SHR) {
        a = word_cut(a, size);
        result = (Word){a.value >> by, a.unknown >> by};
        carry = a.value >> before & 1;
    } else {
        result = (Word){sign_extend(a.value, size) >> by, sign_extend(a.unknown, size) >> by};
        carry = sign_extend(a.value, size) >> before & 1;
    }
    if (RARELY(count.unknown)) {
        flags_write(m, in, 0, 0, ALL_FLAGS);
        return (Word){0, ~0ULL};
    }
    if (by == 0)
        return result;
    /* OF is defined for a count of 1, where it tells whether the sign changed, and CF for a count within the size. */
    u64 overflow = (a.value ^ result.value) << top >> 63;
    u64 unknown =
        is_nonzero(by - 1) * OF | is_nonzero(by >> 3 & -size) * CF | (all_if_any(a.unknown << top) & (CF | OF));
    flags_write(m, in, result.value, (u32)(flags_of_result(result.value << top) | carry * CF | overflow * OF),
                (u32)unknown | flags_unknown_of_result(result, size));
    return result;
}

INLINE void push(Machine *m)
{
    m->address = m->reg[RSP].value -= 8;
    m->address_unknown = m->reg[RSP].unknown;
}

GLOBAL int lookahead_prepare_rare_operands(Machine *m, const Instruction *in)
{
    if (!m || !in)
        return 0;
    if (in->access & ACCESS_ADDRESS_32) {
        m->address = (u32)m->address;
        m->address_unknown = (u32)m->address_unknown;
    }
    if (in->access & ACCESS_FS)
        m->address += m->fs_base;
    for (int i = 0; in->access & ACCESS_ODD_REGISTER && i < 4; i++)
        m->reg[REG_AH + i] = (Word){m->reg[i].value >> 8, m->reg[i].unknown >> 8};
    return 0;
}

GLOBAL int lookahead_finish_odd_write(Machine *m, const Instruction *in)
{
    if (!m || !in)
        return 0;
    Word *written = machine_reg(m, in->dst);
    if (in->dst >= REG_K0) {
        *written = word_cut(*written, in->source_size);
    } else if (in->dst >= REG_AH) {
        Word *whole = machine_reg(m, in->dst - REG_AH);
        *whole = word_select((Word){0xff00, 0}, (Word){written->value << 8, written->unknown << 8}, *whole);
    }
    return 0;
}

INLINE void read_operands(Machine *m, const Instruction *in)
{
    u32 access = in->access;
    m->reg[REG_IMMEDIATE].value = in->imm;
    if (!access)
        return;
    const Word *base = machine_reg(m, in->base), *index = machine_reg(m, in->index);
    m->address = base->value + (index->value << in->scale) + in->displacement;
    m->address_unknown = base->unknown | index->unknown;
    if (RARELY(access >= ACCESS_FS))
        lookahead_prepare_rare_operands(m, in);
    if (access & ACCESS_LOAD)
        m->reg[REG_MEMORY] =
            RARELY(m->address_unknown) ? (Word){0, ~0ULL} : memory_load(m, m->address, in->source_size);
}

INLINE void write_result(Machine *m, const Instruction *in, Word result)
{
    word_assign(machine_reg(m, in->dst), result, in->size);
    if (!(in->access & (ACCESS_STORE | ACCESS_ODD_REGISTER)))
        return;
    if (RARELY(!(in->access & ACCESS_STORE)))
        lookahead_finish_odd_write(m, in);
    else if (RARELY(m->address_unknown))
        machine_stop(m, END_UNKNOWN_ADDRESS);
    else
        memory_store(m, m->address, in->size, result);
}

INLINE Word execute_rare(Machine *m, const Instruction *in)
{
    m->budget -= COST_RARE;
    if (in->op >= OP_FIRST_VECTOR) {
        if (in->access)
            vector_load(m, in);
        if (in->op != OP_V_MOVE)
            vector_compute(m, in);
        vector_finish(m, in);
    } else if (in->op >= OP_MOVS && in->op <= OP_SCAS)
        execute_string(m, in);
    else if (in->op >= OP_FIRST_SPECIAL)
        execute_special(m, in);
    else if (in->op >= OP_FIRST_BITS)
        execute_bits(m, in);
    else
        execute_arithmetic(m, in);
    return m->result;
}

/* Returns true, and sets *target, for a taken branch. */
INLINE bool execute(Machine *m, const Instruction *in, Word *target)
{
    const Word *left = machine_reg(m, in->left);
    Word right = operand_right(m, in), result, holds;
    u32 op = in->op;
    if (op == OP_MOVE) {
        result = right;
    } else if (op == OP_JUMP_IF) {
        holds = flags_test(m, in->condition);
        *target = (Word){m->reg[REG_IP].value + in->imm, 0};
        return RARELY(holds.unknown) ? machine_stop(m, END_UNKNOWN_CONDITION) : holds.value != 0;
    } else if (op == OP_SUB) {
        result = add_with_flags(m, in, *left, right, 0, true);
    } else {
        switch (op) {
        case OP_AND:
            result = flags_for_logic(m, in, word_and(*left, right));
            break;
        case OP_ADD:
            result = add_with_flags(m, in, *left, right, 0, false);
            break;
        case OP_LEA:
            result = (Word){m->address, all_if_any(m->address_unknown & size_mask(in->size))};
            break;
        case OP_PUSH:
            result = right;
            push(m);
            break;
        case OP_POP:
            result = right;
            m->reg[RSP] = (Word){m->address + 8, all_if_any(m->address_unknown)};
            break;
        case OP_XOR:
            result = flags_for_logic(m, in, word_xor(*left, right));
            break;
        case OP_OR:
            result = flags_for_logic(m, in, word_or(*left, right));
            break;
        case OP_JUMP:
            *target = (Word){left->value + right.value, right.unknown};
            return true;
        case OP_CALL:
            *target = (Word){left->value + right.value, right.unknown};
            result = m->reg[REG_IP];
            push(m);
            break;
        case OP_RETURN:
            *target = right;
            m->reg[RSP].value += 8 + (u16)in->imm;
            return true;
        case OP_SIGN_EXTEND:
            result = (Word){sign_extend(right.value, in->source_size), sign_extend(right.unknown, in->source_size)};
            break;
        case OP_SHL ... OP_SAR:
            result = shift(m, in, *left, right);
            break;
        case OP_MOVE_IF:
            result = word_select(flags_test(m, in->condition), right, *left);
            break;
        case OP_SET_IF:
            result = word_and(flags_test(m, in->condition), (Word){1, 0});
            break;
        case OP_NOP:
            return false;
        case OP_JUMP_IF_RCX_ZERO:
            *target = (Word){m->reg[REG_IP].value + in->imm, 0};
            return m->reg[RCX].unknown ? machine_stop(m, END_UNKNOWN_CONDITION) : m->reg[RCX].value == 0;
        default:
            result = execute_rare(m, in);
            if (op >= OP_FIRST_VECTOR)
                return false;
        }
    }
    write_result(m, in, result);
    return op == OP_CALL;
}

INLINE void step(Machine *m)
{
    Instruction *in = &m->cache[wrap(m->slot++, CACHED_INSTRUCTIONS)];
    Location here = locate(m, m->reg[REG_IP].value);
    if (RARELY(in->key != (here | m->code.volatile_bit))) {
        if (!decode_instruction(m, in))
            return;
        in->key = m->code.volatile_bit ? 0 : here;
    }
    m->reg[REG_IP].value += in->length;
    m->last = here;
    read_operands(m, in);
    Word target = {0, 0};
    if (execute(m, in, &target) && !m->end)
        take_branch(m, target);
}

/* Even on the slowest CPU, a trace gets long enough to be of use. */
enum { LEAST_CALLS = 16 };

static long run_steps(u64 index, void *context)
{
    Machine *m = *(Machine **)context;
    if (index >= LEAST_CALLS && index % CALLS_PER_CLOCK_READ == 0 && (s32)(clock_ns() - m->deadline) > 0)
        return 1;
    int steps = 0;
    do {
        step(m);
        steps++;
    } while (steps < STEPS_PER_CALL && !m->end && steps < m->budget);
    m->record.instructions += steps;
    m->budget -= steps;
    return m->end || m->budget <= 0;
}

GLOBAL int lookahead_reset(Machine *m, u64 eflags)
{
    if (!m)
        return 0;
    m->flags = (u32)((eflags & 1) * CF | (eflags >> 6 & 1) * ZF | (eflags >> 7 & 1) * SF | (eflags >> 11 & 1) * OF);
    m->parity_of = ~eflags >> 2 & 1;
    m->direction = eflags >> 10 & 1;
    m->unknown_flags = m->written_vectors = m->line_count = m->admitted_regions = m->end = 0;
    m->record.count = m->record.instructions = 0;
    for (int i = 0; i < 16; i++)
        m->reg[i].unknown = 0;
    for (int i = 0; i < 8; i++)
        m->reg[REG_K0 + i].unknown = ~0ULL;
    return 0;
}

GLOBAL int lookahead_run(Machine *m, int budget, u32 deadline)
{
    if (!m)
        return 0;
    m->budget = budget;
    m->deadline = deadline;
    if (lookahead_enter_code(m, m->reg[REG_IP].value)) {
        begin_range(m, m->reg[REG_IP].value);
        /* The first range starts at a chance place, and should not push useful ones out of the cache. */
        m->slot = 0;
        Machine *context = m;
        repeat(MAX_CALLS, run_steps, &context);
        current_range(m)->last = m->last;
        m->record.count++;
    }
    m->record.lines = m->line_count;
    m->record.end = m->end ? m->end : END_COMPLETE;
    return 0;
}
