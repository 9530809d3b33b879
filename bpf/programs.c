/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs: one for each source of samples, and two that follow the sampled processes. */
#include "lookahead/machine.h"
#include "mappings.h"
#include "records.h"

#include <asm/ptrace.h>
#include <linux/bpf_perf_event.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum {
    TRACE_BUDGET = 4500,  /* in the units of machine.h; about 2,000 instructions */
    TRACE_MAX_NS = 75000, /* from the start of the sample, for a slow CPU or cold caches */
    MACHINE_TRIES = 4,
};

/* The sampled tasks. Only the entry of a process's leader is kept up to date. */
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, ProcessState);
} processes SEC(".maps");

typedef struct {
    Space space;
    SampleRecord record;
    u32 samples;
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
__u64 samples_lost; /* the ring buffer was full */

INLINE ProcessState *process_of(struct task_struct *task)
{
    return bpf_task_storage_get(&processes, task->group_leader, NULL, 0);
}

/* NULL if the interrupted task is not to be sampled. */
INLINE ProcessState *sampled_process(void)
{
    ProcessState *process = process_of(bpf_get_current_task_btf());
    return process && !process->not_started ? process : NULL;
}

INLINE Scratch *own_scratch(void)
{
    u32 only = 0;
    return bpf_map_lookup_elem(&scratch, &only);
}

GLOBAL Location sample_locate(Space *space, u64 address)
{
    int index = space ? space_find(space, address) : -1;
    return index >= 0 ? region_locate(&space->regions[wrap(index, SPACE_MAX_REGIONS)], address) : 0;
}

INLINE void sample_begin(struct bpf_perf_event_data *ctx, Space *space, SampleRecord *record)
{
    struct task_struct *task = bpf_get_current_task_btf();
    record->cost_ns = clock_ns();
    record->kind = RECORD_SAMPLE;
    record->count = record->end = record->instructions = record->lines = 0;
    record->thread = task->pid;
    record->runtime_ns = task->se.sum_exec_runtime;
    space_begin(space);
    /* A 32-bit process has another vdso than the sampler's. */
    if ((u16)ctx->regs.cs != USER_64_BIT_SEGMENT)
        space->vdso = 0;
    record->location = sample_locate(space, ctx->regs.rip);
}

/* The sampler reads on a timer, and is woken only when the buffer fills faster than that. */
INLINE void sample_send(SampleRecord *record, u32 entry_size)
{
    u64 size = offsetof(SampleRecord, ranges) + (u64)record->count * entry_size;
    bool filling = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > RING_BYTES / 4;
    record->cost_ns = clock_ns() - record->cost_ns;
    __asm__ volatile("" : "+r"(size));
    if (size > sizeof *record ||
        bpf_ringbuf_output(&records, record, size, filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
        __sync_fetch_and_add(&samples_lost, 1);
}

INLINE int send_plain_sample(struct bpf_perf_event_data *ctx, TraceEnd reason)
{
    Scratch *own = own_scratch();
    if (own) {
        sample_begin(ctx, &own->space, &own->record);
        own->record.end = reason;
        sample_send(&own->record, 0);
    }
    return 0;
}

SEC("perf_event")
int sample_timer(struct bpf_perf_event_data *ctx)
{
    return sampled_process() ? send_plain_sample(ctx, END_NONE) : 0;
}

static long locate_hardware_record(u64 index, void *context)
{
    Scratch *own = *(Scratch **)context;
    __auto_type entry = &own->record.hardware[wrap(index, BRANCH_MAX_RECORDS)];
    entry->from = sample_locate(&own->space, entry->from);
    entry->to = sample_locate(&own->space, entry->to);
    return 0;
}

SEC("perf_event")
int sample_hardware(struct bpf_perf_event_data *ctx)
{
    Scratch *own = own_scratch();
    if (!own || !sampled_process())
        return 0;
    SampleRecord *record = &own->record;
    sample_begin(ctx, &own->space, record);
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
    ProcessState *process = sampled_process();
    Scratch *own = own_scratch();
    if (!process || !own)
        return 0;
    if ((u16)ctx->regs.cs != USER_64_BIT_SEGMENT)
        return send_plain_sample(ctx, END_32_BIT);
    if (process->withdrawn)
        return send_plain_sample(ctx, END_DEVICE_MEMORY);
    if (own->samples++ % SAMPLES_PER_TRACE)
        return send_plain_sample(ctx, END_NONE);
    Machine *m = claim_machine();
    if (!m)
        return send_plain_sample(ctx, END_BUSY);

    sample_begin(ctx, &m->space, &m->record);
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
    const ProcessState *parent = process_of((struct task_struct *)arguments[0]);
    if (parent) {
        ProcessState copy = *parent;
        bpf_task_storage_get(&processes, (struct task_struct *)arguments[1], &copy, BPF_LOCAL_STORAGE_GET_F_CREATE);
    }
    return 0;
}

SEC("tp_btf/sched_process_exec")
int follow_exec(u64 *arguments)
{
    ProcessState *process = process_of((struct task_struct *)arguments[0]);
    if (process)
        *process = (ProcessState){0};
    return 0;
}
