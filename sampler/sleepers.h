/* Takes the stacks of threads that fell asleep before their waits were timed, with a second copy of the BPF programs
 * that shares the maps of the first. */
#pragma once

#include <stdbool.h>

struct programs;

/* For the first copy, before it is loaded. */
void sleepers_leave_out(struct programs *first);

/* read_for_news reads the waiting records, and says whether any file or process was new. Sets errno if it fails. */
bool sleepers_find(struct programs *first, bool (*read_for_news)(void *data), void *data);
