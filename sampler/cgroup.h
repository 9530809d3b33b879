/* Control groups (version 2), and what their paths say of the processes in them. */
#pragma once

#include "base/error.h"

/* Where the hierarchy is mounted; NULL if it is not. */
char *cgroup_mount(void);
/* Takes a cgroup's directory, or its path within the hierarchy. Returns a descriptor, or -1. */
int cgroup_open(const char *path, GError **error);

/* The short id of the innermost container in a path within the hierarchy, or NULL. */
char *cgroup_container(const char *path);
/* The innermost systemd service, without its instance and suffix. NULL if there is none, or a scope or a container lies
 * inside it. */
char *cgroup_service(const char *path);
