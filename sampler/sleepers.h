/* Takes the stacks of threads that fell asleep before their waits were timed, with a second copy of the BPF programs
 * that shares the maps of the first. */
#pragma once

#include <stdbool.h>

struct programs;

/* For the first copy, before it is loaded. */
void sleepers_leave_out(struct programs *first);

/* These two set errno if they fail. */

/* The second copy, or NULL. */
struct programs *sleepers_load(const struct programs *first);
/* read_for_news reads the waiting records, and says whether any file or process was new. */
bool sleepers_find(struct programs *second, bool (*read_for_news)(void *data), void *data);
