/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the kernel programs and the sampler both know: the records in the ring buffer and the maps' values. */
#pragma once

#include <linux/types.h>

/* A code address as the kernel programs report it: a file's number, then a 32-bit offset in that file. Run-time
 * addresses stay in the kernel, so nothing but places in executable mappings can come out. */
typedef __u64 Location;

enum {
    FILE_NONE,      /* not in an executable mapping */
    FILE_ANONYMOUS, /* code with no file behind it, as a JIT makes */
    FILE_VDSO,
    FILE_FIRST, /* from here on, each number is announced by a FileRecord */
};

#define LOCATION(file, offset) ((Location)(file) << 32 | (__u32)(offset))
#define LOCATION_FILE(location) ((__u32)((location) >> 32))
#define LOCATION_OFFSET(location) ((__u32)(location))

/* Why a look-ahead trace ended, or was not begun. */
typedef enum {
    END_NONE,
    END_COMPLETE, /* its budget was spent */
    END_SYSTEM_CALL,
    END_INSTRUCTION,
    END_UNKNOWN_CONDITION,
    END_UNKNOWN_TARGET,
    END_UNKNOWN_ADDRESS,
    END_FAULT,
    END_CODE_ABSENT,
    END_WAITING,
    END_ALIASED_MEMORY,
    END_MAPPINGS_CHANGING,
    END_DEVICE_MEMORY,
    END_32_BIT,
    END_BUSY,
    END_KINDS,
} TraceEnd;

/* A few long traces match the true counts better than many short ones that cost the same, so only every so many
 * samples look ahead. The others end with END_NONE. */
enum { SAMPLES_PER_TRACE = 4 };

enum { RECORD_FILE, RECORD_SAMPLE, RECORD_GROUP, RECORD_STACK, RECORD_PROCESS, RECORD_NOTE };

enum { PATH_MAX_BYTES = 1024, NAME_MAX_BYTES = 256, TRACE_MAX_RANGES = 512, BRANCH_MAX_RECORDS = 64 };

/* Where a file's offsets count from, if its code was moved to huge pages and nothing says where in the file it lay. */
typedef enum {
    MOVED_NOT,
    MOVED_FROM_SEGMENT,
    MOVED_FROM_PAGE /* in which the first executable segment begins */
} MovedCode;

/* Tells one version of one file from every other, whatever its path. */
typedef struct {
    __u64 inode, size;
    __s64 modified_s;
    __u32 modified_ns, device, generation;
    __u32 moved; /* MovedCode */
} FileKey;

enum { MAX_METERED_FILES = 1024 };

/* What calls.c adds up for a program's file. */
typedef struct {
    __u64 cpu_ns, calls;
} FileUsage;

/* Comes before the first sample that uses the number. */
typedef struct {
    __u32 kind; /* RECORD_FILE */
    __u32 number;
    FileKey key;
    __u64 start, end; /* a mapping of the file in process pid */
    __u32 pid;        /* in the sampler's namespace */
    __u32 path_start; /* the path in that process's mount namespace runs from here to PATH_MAX_BYTES, with no NUL */
    char path[PATH_MAX_BYTES + NAME_MAX_BYTES]; /* the excess is for the verifier */
} FileRecord;

/* Straight-line code. A taken branch leads from one range's last instruction to the next one's first. */
typedef struct {
    Location first, last; /* last is 0 if the trace ended before this range's first instruction */
} TraceRange;

typedef struct {
    __u32 kind;        /* RECORD_SAMPLE */
    __u16 count;       /* of ranges or hardware records; only that many are sent */
    __u16 end;         /* TraceEnd */
    Location location; /* of the interrupted instruction */
    __u64 runtime_ns;  /* the thread's CPU time so far */
    __u64 group;
    __u64 period_ns;  /* the CPU time that it stands for; with hardware events, about that */
    __u32 speaks_for; /* how many samples its ranges or its location stand for; 0 if another speaks for it */
    __u32 padding;
    __u32 thread;
    __u32 instructions; /* in the trace */
    __u32 lines;        /* of memory that the trace used */
    __u32 cost_ns;      /* spent in the kernel program */
    union {
        TraceRange ranges[TRACE_MAX_RANGES];
        struct {
            Location from, to;
            __u64 flags;
        } hardware[BRANCH_MAX_RECORDS]; /* perf_branch_entry, newest first */
    };
} SampleRecord;

/* Kept with the leader of each sampled process. The sampler creates it as zeros. */
typedef struct {
    __u64 vetted_pages;   /* the size of the mappings that could be devices, when they were last searched */
    __u64 vetting_cursor; /* where an unfinished search goes on */
    __u8 withdrawn;       /* it has mapped device memory: no look-ahead until it runs another program */
    __u8 odd_float_mode;  /* it has been seen with a floating-point mode other than the default */
    __u8 not_started;     /* it has yet to run the command that is to be sampled */
    __u8 padding[5];
} ProcessState;

/* Each kind of stack has a slot. */
enum { SLOT_CPU, SLOT_OFF_CPU, SLOT_FIRST_COUNTER, SLOTS = 16 };
enum { WANT_BRANCHES = 1 << SLOTS };

/* A group is the processes of one name in one cgroup. When one command or process is sampled, all is in group 0. */
typedef struct {
    __u32 wants;                         /* 1 << slot for each kind of stack, WANT_BRANCHES, and runtimes */
    __u16 stack_divisor, branch_divisor; /* of the timer's or the branch event's samples, one in so many is kept */
} GroupPlan;

/* Comes before the group's first sample. */
typedef struct {
    __u32 kind;       /* RECORD_GROUP */
    __u32 path_start; /* of its cgroup, as in a FileRecord */
    __u64 group;
    char name[16];                /* the kernel's name for the process; empty for the kernel's own threads */
    char program[NAME_MAX_BYTES]; /* the name of its executable file */
    char path[PATH_MAX_BYTES + NAME_MAX_BYTES];
} GroupRecord;

/* The sampler changes these while the programs run. */
typedef struct {
    __u64 stack_period_ns, branch_period_ns;
    GroupPlan first_plan; /* for a group that the sampler has yet to hear of */
    __u64 cgroup;         /* the id of the one that limits a whole host, or 0 */
    __u32 generation;     /* raised every second, and after each change to a plan or to the numbered files */
    __u32 wait_round;     /* raised each time that the timing of waits begins */
    __u32 off_cpu_divisor;
    __u8 whole_host, has_appetites, padding;
    __u8 branch_boost; /* hardware samples come this many times as often as was ordered */
} Controls;

/* One pass over the threads that are asleep. */
typedef struct {
    __u64 since_ns; /* their waits count from here */
    __u32 pass;
    __u32 counts; /* if not, it only has their files and processes announced */
} Sweep;

/* One page of a process, or with the lowest bit of its address set, two. */
typedef struct {
    __u64 address, owner;
} PageKey;

/* The one whose stack is being walked. The sampler leaves it alone. */
typedef struct {
    __u64 task;
    PageKey sought, missed; /* missed.address is 0 unless the walk has needed a page that is not yet copied */
} Sleeper;

/* Totals since the programs were loaded. */
typedef struct {
    __u64 samples_lost;       /* the ring buffer or the map of groups was full */
    __u64 stacks_lost[SLOTS]; /* likewise, or the map of stacks */
    __u64 stack_cost_ns;
} Totals;

/* In the order of the wire format's StackEnd. */
typedef enum { WALK_COMPLETE, WALK_NOT_LOADED, WALK_NO_RULE, WALK_UNREADABLE, WALK_TOO_DEEP, WALK_GOES_ON } WalkEnd;

enum {
    WALK_MAX_FRAMES = 512,
    WALK_MAX_WORDS = 2 * WALK_MAX_FRAMES,
    WALK_MAX_KERNEL_FRAMES = 127,
    MAX_COUNTED_STACKS = 32768
};

/* Sent once, when a stack enters the map that counts it. */
typedef struct StackRecord {
    __u32 kind;                /* RECORD_STACK */
    __u16 depth, kernel_depth; /* in words; only depth are sent */
    __u64 id;                  /* its key in the map: a hash of the rest */
    __u64 group;
    __u32 slot;
    __u32 end;                    /* WalkEnd */
    __u64 process;                /* its key, if there are runtime frames; or 0 */
    __u64 time_ns;                /* of its first sample, by CLOCK_MONOTONIC */
    __u64 frames[WALK_MAX_WORDS]; /* leaf first: kernel addresses, then Locations and runtime frames */
} StackRecord;

/* An off-CPU value is two numbers, so that one atomic addition changes both. The low bits count the threads that are
 * waiting now. The rest holds microseconds: the time of each waking, minus the time of each going to sleep. */
enum { WAITER_BITS = 20 };

typedef struct {
    __u64 samples, value;
    __u64 born_ns; /* tells it from an earlier entry for the same stack */
} StackCount;

/* A counter that shares the hardware with others counts only while it runs. This estimates the whole. */
static inline __u64 scale_for_multiplexing(__u64 count, __u64 enabled_ns, __u64 running_ns)
{
    return running_ns && running_ns < enabled_ns ? count * ((enabled_ns << 10) / running_ns) >> 10 : count;
}

/* How to get from a frame to its caller's. The CFA is the caller's stack pointer; the return address lies below it. */
typedef enum {
    RULE_GUESS,         /* nothing is known of this code, so the frame pointer is tried */
    RULE_REGISTER,      /* CFA = base + offset */
    RULE_INDIRECT,      /* CFA = *(base + offset) + extra */
    RULE_PLT,           /* CFA = base + offset, and 8 more from byte `extra` of each 16 */
    RULE_FRAME_POINTER, /* as RULE_GUESS, but known to be right */
    RULE_SIGNAL,        /* the stack pointer points to a ucontext_t */
    RULE_ROOT,
    RULE_UNSUPPORTED,
} RuleKind;

/* DWARF's numbers for x86-64. */
enum { DWARF_RBX = 3, DWARF_RBP = 6, DWARF_RSP = 7, DWARF_RIP = 16, DWARF_REGISTERS };
/* Where a caller's register is: one of these, or else that many bytes from the CFA. */
enum { SAVED_NOWHERE = 0, SAVED_LOST = 1, SAVED_AT_RBP = 2 };

typedef struct {
    __s32 offset;
    __s16 extra;
    __s16 rbp, rbx;
    __u8 kind;                 /* RuleKind */
    __u8 base : 4, holder : 4; /* registers; holder has the return address, unless it is 0 */
} UnwindRule;

/* A table is a tree of chunks, each just under 2 KB with the kernel's overhead. */
enum { CHUNK_ROWS = 320, TABLE_MAX_LEVELS = 3, MAX_CHUNKS = 20000, MAX_RULES = 32768 };

typedef struct {
    __u32 offsets[CHUNK_ROWS]; /* ascending; unused ones are all ones */
    __u16 values[CHUNK_ROWS];  /* from that offset on: a chunk of the next level, or at the last level a rule */
} UnwindChunk;

#define CHUNK_KEY(table, chunk) ((__u64)(table) << 32 | (chunk))

/* A file's table. With no levels, all of its code has RULE_GUESS. */
typedef struct {
    __u32 table;
    __u32 bias; /* added to a Location's offset */
    __u16 root, levels;
} UnwindFile;

_Static_assert(sizeof(GroupRecord) == 32 + PATH_MAX_BYTES + 2 * NAME_MAX_BYTES, "no hidden padding");
_Static_assert(sizeof(StackRecord) == 48 + 8 * WALK_MAX_WORDS, "no hidden padding");
_Static_assert(sizeof(Controls) == 48 && sizeof(UnwindRule) == 12 && sizeof(UnwindFile) == 12, "no hidden padding");
_Static_assert(sizeof(FileKey) == 40, "no hidden padding");
_Static_assert(sizeof(FileRecord) == 72 + PATH_MAX_BYTES + NAME_MAX_BYTES, "no hidden padding");
_Static_assert(sizeof(SampleRecord) == 64 + 16 * TRACE_MAX_RANGES, "no hidden padding");
_Static_assert(sizeof(ProcessState) == 24, "no hidden padding");
