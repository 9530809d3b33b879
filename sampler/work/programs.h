/* The programs that are running, as /proc shows them. */
#pragma once

#include <bpf_shared.h>

#include "base/build_id.h"
#include "sampler/settings.h"

/* One executable file. */
typedef struct {
    FileKey key; /* as bpf/calls.c has it */
    BuildId id;  /* empty if it is no ELF file */
    pid_t pid;   /* that ran it when it was last seen */
    gint64 seen_at;
} Program;

typedef struct Programs Programs;

/* Borrows settings, which say what is being sampled. */
Programs *programs_new(const Settings *settings);
void programs_free(Programs *programs);

/* Looks at the sampled processes, and forgets programs that have long been gone. Returns whether any is new. */
bool programs_scan(Programs *programs);
/* Of Program, until the next scan. Free the list, but not what it points to. */
GList *programs_list(const Programs *programs);

/* -1 if its process has ended. */
int program_open(const Program *program);
bool program_key_of_path(const char *path, FileKey *key);

/* A GArray of pid_t: all the host's processes that run a file for which is_wanted holds. */
GArray *programs_find_processes(bool (*is_wanted)(const FileKey *key, void *data), void *data);
/* Appends the numbers among a directory's names to a GArray of pid_t. */
void programs_list_ids(const char *directory, GArray *ids);
