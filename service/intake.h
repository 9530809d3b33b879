/* How many uploads are taken in. Past what the server can carry they fail with ANNEAL_ERROR_BUSY, at once and before
 * any work is done on them, and wait in their samplers' spools. */
#pragma once

#include "service/service.h"

/* A decoded batch is far larger than its upload, so each core decodes one at a time. And while commits are slow,
 * uploads must leave database connections for pulls. */
typedef enum { TURN_DECODING, TURN_COMMITTING, TURN_KINDS } Turn;

typedef enum { OVERLOAD_NONE, OVERLOAD_BACKLOG, OVERLOAD_DISK } Overload;

/* All zero at the start. */
typedef struct {
    GMutex lock;
    GCond turn_ended[TURN_KINDS];
    unsigned admitted, turns[TURN_KINDS];
    Overload overload;
} Intake;

/* On success, intake_leave must follow. */
bool intake_admit(Intake *intake, GError **error);
void intake_leave(Intake *intake);

void intake_await_turn(Intake *intake, Turn turn);
void intake_end_turn(Intake *intake, Turn turn);

/* Asks the database whether roll-ups have fallen behind or the disk budget is used up. Call it every second. */
bool intake_watch_load(Service *service, GError **error);
