/* The only places that the sampler scrapes: ports on which a measured process itself listens, reached by loopback. */
#pragma once

#include "base/json.h"

typedef struct {
    pid_t pid;
    uint64_t socket; /* its inode, which a restart changes */
    unsigned port;
    char address[48];         /* for a URL */
    bool may_take_ipv4;       /* it is on every IPv6 address, and nobody has the port in IPv4 */
    bool is_in_own_namespace; /* the sampler's */
} Listener;

/* A GArray of Listener, one for each port of each network namespace. pids is a GArray of pid_t. */
GArray *listeners_find(const GArray *pids, const json_t *ports);

/* GETs a page, with no proxy, no credentials and no redirects, and bounds on its size and time. */
char *listener_get(const Listener *listener, const char *path, GError **error);
