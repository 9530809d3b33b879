/* A service with known work. Each request burns 1 ms of CPU time.
 *   worker COUNT    handles that many
 *   worker serve    prints a port and handles requests for ever, with their count at any path there */
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned long sink;

static long cpu_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

__attribute__((noinline)) void step(void)
{
    sink++;
}

static inline __attribute__((always_inline)) void steps(void)
{
    for (int i = 0; i < 1000; i++)
        step();
}

__attribute__((noinline)) void handle(void)
{
    static long due;
    for (due = (due ? due : cpu_microseconds()) + 1000; cpu_microseconds() < due;)
        steps();
    usleep(1000);
}

static void answer(int client, long handled)
{
    char request[1024] = "";
    if (read(client, request, sizeof request - 1) > 0)
        fprintf(stderr, "%.*s\n", (int)strcspn(request, "\r"), request);
    dprintf(
        client,
        "HTTP/1.0 200 OK\r\n\r\n# TYPE requests_total counter\nrequests_total{code=\"200\",path=\"/a,\\\"}\"} %ld\n"
        "requests_total{code=\"200\"} %ld 1700000000000\nrequests_total{code=\"500\"} %ld\nrequests_total_bytes 7\n",
        handled / 2, handled - handled / 2, 5 * handled);
    close(client);
}

static int serve(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 8) ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}))
        return 1;
    dprintf(STDOUT_FILENO, "%d\n", ntohs(address.sin_port));
    for (long handled = 1;; handled++) {
        handle();
        int client = accept(listener, NULL, NULL);
        if (client >= 0)
            answer(client, handled);
    }
}

int main(int argc, char **argv)
{
    if (argc < 2 || strcmp(argv[1], "serve") == 0)
        return serve();
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
        handle();
    return 0;
}
