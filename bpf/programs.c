/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs: one for each source of branch records, and two that follow the sampled processes. */
#include "groups.h"
#include "interrupted.h"
#include "lookahead/machine.h"
#include "mappings.h"
#include "records.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum {
    TRACE_BUDGET = 4500,  /* in the units of machine.h; about 2,000 instructions */
    TRACE_MAX_NS = 75000, /* from the start of the sample, for a slow CPU or cold caches */
    MACHINE_TRIES = 4,
    MAX_APPETITES = 1024,
};

/* File number to how many samples a trace that begins in it speaks for, where that is not SAMPLES_PER_TRACE. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_APPETITES);
    __type(key, u32);
    __type(value, u32);
} appetites SEC(".maps");

typedef struct {
    Admission admission;
    u32 samples, speaks_for;
    Space space;
    SampleRecord record;
} Scratch;

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, u32);
    __type(value, Scratch);
} scratch SEC(".maps");

/* A machine is large and seldom in use, so the CPUs share a few. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(u32));
    __uint(value_size, sizeof(Machine));
} machines SEC(".maps");

const volatile __u32 machine_count = 1;

/* NULL if this sample is not to be taken. */
INLINE Scratch *admitted_scratch(void)
{
    u32 only = 0;
    Scratch *own = bpf_map_lookup_elem(&scratch, &only);
    struct task_struct *task = bpf_get_current_task_btf();
    if (!own || !groups_admit(&own->admission, task, recent_for_events(task), WANT_BRANCHES, &totals.samples_lost) ||
        !one_in(own->admission.plan.branch_divisor))
        return NULL;
    own->speaks_for = 1;
    return own;
}

/* How many samples a trace from this address is to speak for. */
GLOBAL u32 sample_trace_interval(Space *space, u64 address)
{
    if (!space || !controls.has_appetites)
        return SAMPLES_PER_TRACE;
    struct task_struct *task = bpf_get_current_task_btf();
    space_begin(space, task, recent_for_events(task));
    u32 file = LOCATION_FILE(space_locate(space, address));
    const u32 *interval = bpf_map_lookup_elem(&appetites, &file);
    return interval ? *interval : SAMPLES_PER_TRACE;
}

INLINE void take_turn(Scratch *own, u32 interval)
{
    own->speaks_for = interval <= 1 ? 1 : own->samples++ % interval ? 0 : interval;
}

INLINE void sample_begin(struct bpf_perf_event_data *ctx, const Scratch *own, Space *space, SampleRecord *record,
                         bool for_trace)
{
    struct task_struct *task = bpf_get_current_task_btf();
    record->cost_ns = clock_ns();
    record->kind = RECORD_SAMPLE;
    record->group = own->admission.group;
    record->period_ns = controls.branch_period_ns * own->admission.plan.branch_divisor;
    record->speaks_for = own->speaks_for;
    record->count = record->end = record->instructions = record->lines = 0;
    record->thread = task->pid;
    record->runtime_ns = task->se.sum_exec_runtime;
    space_begin(space, task, own->admission.recent);
    space->recalls_code = !for_trace;
    /* A 32-bit process has another vdso than the sampler's. */
    if (interrupted_32_bit_code(ctx))
        space->vdso = 0;
    record->location = space_locate(space, interrupted_address(ctx));
}

INLINE void sample_send(SampleRecord *record, u32 entry_size)
{
    record->cost_ns = clock_ns() - record->cost_ns;
    if (!records_send(record, offsetof(SampleRecord, ranges) + (u64)record->count * entry_size, sizeof *record))
        __sync_fetch_and_add(&totals.samples_lost, 1);
}

INLINE int send_plain_sample(struct bpf_perf_event_data *ctx, Scratch *own, TraceEnd reason)
{
    sample_begin(ctx, own, &own->space, &own->record, false);
    own->record.end = reason;
    sample_send(&own->record, 0);
    return 0;
}

SEC("perf_event")
int sample_timer(struct bpf_perf_event_data *ctx)
{
    Scratch *own = admitted_scratch();
    return own ? send_plain_sample(ctx, own, END_NONE) : 0;
}

static long locate_hardware_record(u64 index, void *context)
{
    Scratch *own = *(Scratch **)context;
    __auto_type entry = &own->record.hardware[wrap(index, BRANCH_MAX_RECORDS)];
    entry->from = space_locate(&own->space, entry->from);
    entry->to = space_locate(&own->space, entry->to);
    return 0;
}

SEC("perf_event")
int sample_hardware(struct bpf_perf_event_data *ctx)
{
    Scratch *own = admitted_scratch();
    if (!own)
        return 0;
    take_turn(own,
              sample_trace_interval(&own->space, interrupted_address(ctx)) * controls.branch_boost / SAMPLES_PER_TRACE);
    if (!own->speaks_for)
        return send_plain_sample(ctx, own, END_NONE);
    SampleRecord *record = &own->record;
    sample_begin(ctx, own, &own->space, record, false);
    long size = bpf_read_branch_records(ctx, record->hardware, sizeof record->hardware, 0);
    record->count = size > 0 ? (u64)size / sizeof record->hardware[0] : 0;
    repeat(record->count, locate_hardware_record, &own);
    sample_send(record, sizeof record->hardware[0]);
    return 0;
}

INLINE Machine *claim_machine(void)
{
    for (u32 try = 0; try < MACHINE_TRIES; try++) {
        u32 number = (bpf_get_smp_processor_id() + try) % machine_count;
        Machine *m = bpf_map_lookup_elem(&machines, &number);
        if (m && __sync_val_compare_and_swap(&m->claimed, 0, 1) == 0)
            return m;
    }
    return NULL;
}

/* BPF cannot read MXCSR; this is the copy from when the thread last left a CPU. */
INLINE u32 saved_float_mode(void)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    struct fpu *fpu = (void *)((u64)task + bpf_core_type_size(struct task_struct));
    if (bpf_core_field_exists(task->thread.fpu))
        fpu = (void *)((u64)task + bpf_core_field_offset(task->thread.fpu));
    return BPF_CORE_READ(fpu, fpstate, regs.fxsave.mxcsr) & FLOAT_MODE_BITS;
}

INLINE void copy_registers(Machine *m, struct bpf_perf_event_data *ctx)
{
#define COPY(number, name) (m->reg[number].value = *(volatile u64 *)&ctx->regs.name)
    COPY(RAX, rax), COPY(RCX, rcx), COPY(RDX, rdx), COPY(RBX, rbx);
    COPY(RSP, rsp), COPY(RBP, rbp), COPY(RSI, rsi), COPY(RDI, rdi);
    COPY(8, r8), COPY(9, r9), COPY(10, r10), COPY(11, r11);
    COPY(12, r12), COPY(13, r13), COPY(14, r14), COPY(15, r15);
    COPY(REG_IP, rip);
    m->fs_base = bpf_get_current_task_btf()->thread.fsbase;
}

SEC("perf_event")
int sample_lookahead(struct bpf_perf_event_data *ctx)
{
    Scratch *own = admitted_scratch();
    if (!own)
        return 0;
    /* On a whole host, a process gets its state here. The interrupted code is a user's, so it holds no kernel lock. */
    ProcessState *process = process_of(bpf_get_current_task_btf(), BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!process)
        return send_plain_sample(ctx, own, END_BUSY);
    if (interrupted_32_bit_code(ctx))
        return send_plain_sample(ctx, own, END_32_BIT);
    if (process->withdrawn)
        return send_plain_sample(ctx, own, END_DEVICE_MEMORY);
    take_turn(own, sample_trace_interval(&own->space, interrupted_address(ctx)));
    if (!own->speaks_for)
        return send_plain_sample(ctx, own, END_NONE);
    Machine *m = claim_machine();
    if (!m)
        return send_plain_sample(ctx, own, END_BUSY);

    sample_begin(ctx, own, &m->space, &m->record, true);
    space_vet(&m->space, process);
    if (process->withdrawn) {
        m->record.end = END_DEVICE_MEMORY;
    } else {
        copy_registers(m, ctx);
        m->odd_float_mode = process->odd_float_mode || saved_float_mode() != FLOAT_MODE_DEFAULT;
        lookahead_reset(m, ctx->regs.eflags);
        lookahead_run(m, TRACE_BUDGET, m->record.cost_ns + TRACE_MAX_NS);
        if (m->odd_float_mode)
            process->odd_float_mode = true;
        if (m->record.end == END_DEVICE_MEMORY)
            process->withdrawn = true;
    }
    sample_send(&m->record, sizeof(TraceRange));
    __sync_lock_test_and_set(&m->claimed, 0);
    return 0;
}

/* Threads get an entry too, since any of them can become the leader by running another program. */
SEC("tp_btf/sched_process_fork")
int follow_fork(u64 *arguments)
{
    const ProcessState *parent = process_of((struct task_struct *)arguments[0], 0);
    if (parent) {
        ProcessState copy = *parent;
        bpf_task_storage_get(&processes, (struct task_struct *)arguments[1], &copy, BPF_LOCAL_STORAGE_GET_F_CREATE);
    }
    return 0;
}

SEC("tp_btf/sched_process_exec")
int follow_exec(u64 *arguments)
{
    ProcessState *process = process_of((struct task_struct *)arguments[0], 0);
    if (process)
        *process = (ProcessState){0};
    return 0;
}
