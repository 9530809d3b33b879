#include "symbolizer/sandbox.h"

#include <errno.h>
#include <glib.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#if defined(__x86_64__)
#define NATIVE_ARCH AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define NATIVE_ARCH AUDIT_ARCH_AARCH64
#endif

/* Present only in a build with AddressSanitizer, whose shadow memory exceeds any limit. */
extern void __asan_init(void) __attribute__((weak));

static void lower_limit(int resource, uint64_t value)
{
    struct rlimit limit = {value, value};
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_cur, value);
    setrlimit(resource, &limit);
}

void sandbox_limit_memory(uint64_t bytes)
{
    lower_limit(RLIMIT_CORE, 0);
    lower_limit(RLIMIT_FSIZE, bytes);
    if (!__asan_init)
        lower_limit(RLIMIT_DATA, bytes);
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ACCEPT BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
/* As if the kernel lacked the call, which makes glibc fall back from clone3 to clone. */
#define REFUSE BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS)
#define ALLOW(call) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), ACCEPT

void sandbox_forbid_system_calls(void)
{
    /* clang-format off */
    struct sock_filter rules[] = {
        LOAD(arch), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NATIVE_ARCH, 1, 0), REFUSE,
        LOAD(nr),
        ALLOW(brk), ALLOW(mmap), ALLOW(mremap), ALLOW(mprotect), ALLOW(madvise), ALLOW(munmap),
        ALLOW(futex), ALLOW(rseq), ALLOW(set_robust_list), ALLOW(sched_yield), ALLOW(sched_getaffinity),
        ALLOW(rt_sigprocmask), ALLOW(rt_sigreturn), ALLOW(sigaltstack), ALLOW(getpid), ALLOW(gettid),
        ALLOW(clock_gettime), ALLOW(write), ALLOW(exit), ALLOW(exit_group),
        /* Threads, but no processes. */
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 3),
        LOAD(args[0]), BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, CLONE_THREAD, 0, 1), ACCEPT,
        REFUSE,
    };
    /* clang-format on */
    struct sock_fprog program = {G_N_ELEMENTS(rules), rules};
    /* The indexer opens nothing of its own accord, so it is still correct on a kernel without seccomp. */
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}
