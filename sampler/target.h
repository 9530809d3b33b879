/* The process that is sampled, together with its descendants: a command that we start, or one already running. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "sampler/probe.h"

typedef struct {
    pid_t pid;
    int pidfd; /* readable once the process has ended */
    bool is_child;
} Target;

/* The command runs with signal_mask and file_limit, and shares our input and output. */
bool target_start(Target *target, Probe *probe, char *const *command, const sigset_t *signal_mask,
                  const struct rlimit *file_limit, GError **error);
bool target_attach(Target *target, Probe *probe, pid_t pid, GError **error);
/* Appends the ids of a process's children. */
void target_queue_children(GQueue *queue, pid_t pid);
/* The program's name, as a default for the service's. */
char *target_name(pid_t pid);
/* Once it has ended: a command's exit status as a shell reports it, or 0 for any other process. */
int target_finish(Target *target);
