/* The events by which stacks are selected: those that samplers record, in lower case, and wall time. */
#pragma once

#include "base/json.h"
#include "wire/stacks.h"

/* On- plus off-CPU time, from the batches that recorded both. */
#define EVENT_WALL "wall"

enum { EVENT_MAX_BYTES = 200 };

/* {event: the weight of its stacks} for the events that these stacks belong to. */
json_t *events_of_stacks(const Stacks *stacks);
bool event_includes(const char *event, const EventStacks *recorded);
bool event_is_time(const char *event);
