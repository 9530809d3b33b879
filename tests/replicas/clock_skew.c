/* Preloaded, it puts a process's wall clock off by the seconds in the file $CLOCK_SKEW_FILE, a 64-bit number that may
 * change at any time. Monotonic clocks stay as they are, as when a host's clock is set. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static const volatile int64_t *skew_s;

__attribute__((constructor)) static void map_skew(void)
{
    const char *path = getenv("CLOCK_SKEW_FILE");
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        abort();
    skew_s = mmap(NULL, sizeof *skew_s, PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
}

static int skewed_clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (result == 0 && skew_s && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE))
        now->tv_sec += *skew_s;
    return result;
}

static int skewed_gettimeofday(struct timeval *now, void *zone __attribute__((unused)))
{
    struct timespec exact = {0};
    int result = skewed_clock_gettime(CLOCK_REALTIME, &exact);
    TIMESPEC_TO_TIMEVAL(now, &exact);
    return result;
}

static time_t skewed_time(time_t *copy)
{
    struct timespec now = {0};
    skewed_clock_gettime(CLOCK_REALTIME, &now);
    if (copy)
        *copy = now.tv_sec;
    return now.tv_sec;
}

__typeof__(clock_gettime) clock_gettime __attribute__((alias("skewed_clock_gettime")));
__typeof__(gettimeofday) gettimeofday __attribute__((alias("skewed_gettimeofday")));
__typeof__(time) time __attribute__((alias("skewed_time")));
