#include "service/background.h"

#include <linux/sched/types.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* However nice a thread is, Linux lets it finish its slice, unless the thread that wakes has a shorter one. Kernels
 * before 6.12 ignore this. */
enum { SLICE_NS = 10000000 };

void background_enter(BackgroundRank rank)
{
    struct sched_attr attributes = {
        .size = sizeof attributes, .sched_nice = getpriority(PRIO_PROCESS, 0) + (int)rank, .sched_runtime = SLICE_NS};
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}
