/* Runs random instructions on random operands, in the emulator and on the real CPU. Every bit that the emulator claims
 * to know must match, also when some of its input is hidden from it. Takes a count and a seed, for longer runs. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"
#include "lookahead/decode.h"
#include "lookahead/flags.h"
#include "lookahead/memory.h"
#include "random_instruction.h"
#include "support/check.h"

enum { OPERATIONS = OP_F_RESIZE + 1, LEAST_TRIALS = 40, MAX_REPORTS = 30 };

static unsigned trial_count = 30000, seed = 1;
static Machine machine;
static RealCpu cpu;

typedef struct {
    GRand *random;
    RandomInstruction instruction;
    Instruction ours;
    CpuState before, after;
    unsigned failures;
    unsigned fully_known[OPERATIONS], tried[OPERATIONS];
    bool wrong, partly_unknown;
} Trial;

static void report(Trial *trial, const char *what, unsigned number, u64 ours, u64 real)
{
    if (trial->wrong)
        return;
    trial->wrong = true;
    if (trial->failures++ >= MAX_REPORTS)
        return;
    ZydisDisassembledInstruction listing;
    ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, 0, trial->instruction.bytes, 15, &listing);
    for (int i = 0; i < listing.info.length; i++)
        printf("%02x", trial->instruction.bytes[i]);
    printf(" %s: %s %u is %llx, not %llx\n", listing.text, what, number, ours, real);
}

static void compare(Trial *trial, const char *what, unsigned number, Word ours, u64 real)
{
    trial->partly_unknown |= ours.unknown != 0;
    if ((ours.value ^ real) & ~ours.unknown)
        report(trial, what, number, ours.value, real);
}

/* The emulator gets the value with, sometimes, some bits unknown and scrambled. */
static Word disguise(Trial *trial, u64 value, bool hide)
{
    u64 unknown = hide && g_rand_int(trial->random) % 4 == 0 ? random_word(trial->random) : 0;
    return (Word){value ^ (unknown & (u64)g_rand_int(trial->random) * 0x100000001), unknown};
}

static void load_machine(Trial *trial, bool hide)
{
    Machine *m = &machine;
    const CpuState *state = &trial->before;
    memcpy(cpu.data, state->data, sizeof state->data);
    host_reset(m, &state->regs);
    for (unsigned i = 0; i < 16; i++)
        m->reg[i] = disguise(trial, m->reg[i].value, hide);
    for (unsigned i = 0; i < 8; i++)
        m->reg[REG_K0 + i] = disguise(trial, state->masks[i], hide);
    for (unsigned i = 0; i < VECTOR_REGS * VECTOR_WORDS; i++) {
        Word word = disguise(trial, state->vectors[i / 8][i % 8], hide && trial->ours.op >= OP_FIRST_VECTOR);
        m->vectors[i / 8].value[i % 8] = word.value;
        m->vectors[i / 8].unknown[i % 8] = word.unknown;
    }
    for (unsigned at = 0; hide && at < CPU_DATA_BYTES; at += 8)
        memory_store(m, (u64)cpu.data + at, 8, disguise(trial, *(const unaligned_u64 *)(state->data + at), true));
    Word flags = disguise(trial, m->flags, hide);
    m->flags = flags.value & (ALL_FLAGS & ~PF);
    m->unknown_flags = flags.unknown & ALL_FLAGS;
    m->written_vectors = ~0U;
    m->odd_float_mode = state->mxcsr != FLOAT_MODE_DEFAULT;
}

/* Reads our memory before the real CPU changes what lies beneath it. */
static void read_data(Word *data)
{
    machine.end = END_NONE;
    for (unsigned i = 0; i < CPU_DATA_BYTES / 8; i++)
        data[i] = memory_load(&machine, (u64)cpu.data + 8 * i, 8);
}

static bool real_condition(u64 eflags, unsigned pair)
{
    bool carry = eflags & 1, parity = eflags >> 2 & 1, zero = eflags >> 6 & 1, sign = eflags >> 7 & 1;
    bool overflow = eflags >> 11 & 1;
    const bool all[] = {overflow, carry, zero, carry || zero, sign, parity, sign != overflow, zero || sign != overflow};
    return all[pair];
}

static void compare_states(Trial *trial, const Word *data)
{
    Machine *m = &machine;
    CpuState *real = &trial->after;
    compare(trial, "instruction pointer", 0, m->reg[REG_IP], real->regs.rip);
    compare(trial, "direction", 0, (Word){m->direction, 0}, real->regs.eflags >> 10 & 1);
    for (unsigned i = 0; i < 16; i++)
        compare(trial, "register", i, m->reg[i], *host_register(&real->regs, i));
    for (unsigned i = 0; cpu.vector_words == 8 && i < 8; i++)
        compare(trial, "mask", i, m->reg[REG_K0 + i], real->masks[i]);
    for (unsigned i = 0; i < cpu.vector_count; i++) {
        for (unsigned w = 0; w < cpu.vector_words; w++)
            compare(trial, "vector word", i * 10 + w, (Word){m->vectors[i].value[w], m->vectors[i].unknown[w]},
                    real->vectors[i][w]);
    }
    for (unsigned i = 0; i < CPU_DATA_BYTES / 8; i++)
        compare(trial, "memory word", i, data[i], *(const unaligned_u64 *)(real->data + 8 * i));
    if (!m->odd_float_mode)
        compare(trial, "float mode", 0, (Word){FLOAT_MODE_DEFAULT, 0}, real->mxcsr & FLOAT_MODE_BITS);

    /* Undefined flags are rightly unknown. */
    bool partly_unknown = trial->partly_unknown;
    for (unsigned condition = 0; condition < 16; condition++)
        compare(trial, "condition", condition, flags_test(m, condition),
                -(u64)(real_condition(real->regs.eflags, condition / 2) ^ (condition & 1)));
    trial->partly_unknown = partly_unknown;
}

/* The quota keeps the operations with many encodings from crowding out the rest. */
static bool pick_instruction(Trial *trial, unsigned quota)
{
    random_instruction_bytes(trial->random, &trial->instruction);
    Encoded code = {0};
    memcpy(code.bytes, trial->instruction.bytes, 16);
    if (!decode_bytes(&code, &trial->ours) || trial->ours.op == OP_SYSTEM_CALL || trial->ours.op == OP_PAUSE)
        return false;
    return trial->tried[trial->ours.op] < quota && random_instruction_decode(&trial->instruction);
}

static void run_trial(Trial *trial, unsigned quota)
{
    while (!pick_instruction(trial, quota)) {
    }
    u32 op = trial->ours.op;
    trial->tried[op]++;
    trial->wrong = trial->partly_unknown = false;
    compare(trial, "length", 0, (Word){trial->ours.length, 0}, trial->instruction.decoded.length);

    random_state(trial->random, &cpu, &trial->instruction, &trial->before);
    load_machine(trial, g_rand_int(trial->random) % 3 == 0);
    bool is_string = op >= OP_MOVS && op <= OP_SCAS;
    lookahead_run(&machine, is_string ? 4000 : 1, 0);
    TraceEnd end = machine.record.end;
    Word data[CPU_DATA_BYTES / 8];
    read_data(data);
    bool divides = (op == OP_DIV || op == OP_IDIV) && trial->ours.right != REG_MEMORY;
    if (end != (is_string ? END_INSTRUCTION : END_COMPLETE) && !divides)
        return;

    trial->after = trial->before;
    int raised = real_cpu_step(&cpu, &trial->after, is_string);
    if (divides && !machine.reg[RAX].unknown)
        compare(trial, "division fault", 0, (Word){end == END_FAULT, 0}, raised == SIGFPE);
    if (raised || end == END_FAULT)
        return;
    compare_states(trial, data);
    trial->fully_known[op] += !trial->partly_unknown;
}

static bool gives_a_result(unsigned op)
{
    return (op < OP_UNKNOWN || op > OP_PAUSE) && op != OP_V_UNKNOWN;
}

static void known_bits_match_the_real_cpu(G_GNUC_UNUSED void **state)
{
    static Trial trial;
    g_autoptr(GRand) random = trial.random = g_rand_new_with_seed(seed);
    real_cpu_start(&cpu);
    host_use_process(cpu.child);
    for (unsigned i = 0; i < trial_count; i++)
        run_trial(&trial, trial_count / 90 + 1);
    for (unsigned op = OP_MOVE; op < OPERATIONS; op++) {
        while (gives_a_result(op) && trial.tried[op] < LEAST_TRIALS)
            run_trial(&trial, LEAST_TRIALS);
    }
    real_cpu_stop(&cpu);
    assert_int_equal(trial.failures, 0);

    /* An emulator that knew nothing would pass so far. */
    if (cpu.vector_words < 8) {
        print_message("this CPU lacks AVX-512, so not every operation could be compared\n");
        skip();
    }
    for (unsigned op = OP_MOVE; op < OPERATIONS; op++) {
        if (gives_a_result(op) && trial.fully_known[op] == 0)
            fail_msg("operation %u gave no known result in %u trials", op, trial.tried[op]);
    }
}

int main(int argc, char **argv)
{
    if (argc == 3) {
        trial_count = strtoul(argv[1], NULL, 10);
        seed = strtoul(argv[2], NULL, 10);
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test(known_bits_match_the_real_cpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
