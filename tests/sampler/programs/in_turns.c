/* in_turns COMMAND...: run by a sampler, it does take_turns of sampling.py for that sampler and the command. */
#define _GNU_SOURCE
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

int main(int count, char **words)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    setpriority(PRIO_PROCESS, getppid(), -20);
    sched_setaffinity(getppid(), sizeof one, &one);
    sched_setaffinity(0, sizeof one, &one);
    if (count > 1)
        execvp(words[1], words + 1);
    return 127;
}
