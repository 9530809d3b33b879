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

enum { RECORD_FILE, RECORD_SAMPLE };

enum { PATH_MAX_BYTES = 1024, NAME_MAX_BYTES = 256, TRACE_MAX_RANGES = 512, BRANCH_MAX_RECORDS = 64 };

/* Tells one version of one file from every other, whatever its path. */
typedef struct {
    __u64 inode, size;
    __s64 modified_s;
    __u32 modified_ns, device, generation, padding;
} FileKey;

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

_Static_assert(sizeof(FileKey) == 40, "no hidden padding");
_Static_assert(sizeof(FileRecord) == 72 + PATH_MAX_BYTES + NAME_MAX_BYTES, "no hidden padding");
_Static_assert(sizeof(SampleRecord) == 40 + 16 * TRACE_MAX_RANGES, "no hidden padding");
_Static_assert(sizeof(ProcessState) == 24, "no hidden padding");
