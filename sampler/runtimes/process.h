/* One process running one program. All that it gives is the process's own choice, so trust none of it. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum { PROCESS_MAX_READ_BYTES = 1 << 20 };

typedef struct Process Process;

/* Returns NULL with no error if the process is gone. */
Process *process_open(int pid, GError **error);
void process_free(Process *process);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Process, process_free)

/* False once it has ended or run another program. From then on every read fails. */
bool process_is_alive(const Process *process);
/* Its pid as it sees it itself, which in a container is not ours for it. */
int process_own_pid(const Process *process);
/* In microseconds since the Unix epoch, up to two clock ticks early; or INT64_MAX if it has ended. */
int64_t process_started_at(const Process *process);

/* Reads all or nothing. It never touches a device's memory, and does not wait long for a page. */
bool process_read(Process *process, uint64_t address, void *to, size_t size);

typedef struct {
    uint64_t start, end, offset, inode;
    bool is_executable;
    char *path; /* in its own mount namespace; "" if it is anonymous */
} Mapping;

#define JAVA_ARCHIVE_SUFFIX ".jsa"

/* A Mapping for each that is executable, begins a file or is of a JVM's class archive, by address, as they were when
 * the process was last offered to the modules. Borrowed. */
const GArray *process_mappings(Process *process);
void process_forget_mappings(Process *process);
/* The first of those whose file has that name, with no directory; or NULL. */
const Mapping *process_find_mapping(Process *process, const char *name);

/* Whether every mount on the way to that path, under the process's own root, is a disk's or in memory. It touches none
 * of them, since one of FUSE or a network may never answer. */
bool process_path_is_local(const Process *process, const char *path);

/* These return a descriptor to read a regular file by, or -1. */

/* Exactly the file that is mapped. */
int process_open_mapping(const Process *process, const Mapping *mapping);
/* A file under the process's own root that belongs to its user, reached through no link of either kind. */
int process_open_own_file(const Process *process, const char *path);
