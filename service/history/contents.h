/* What pieces hold, added up in memory: counts by build, and stacks by event. */
#pragma once

#include "service/stacks/stack_sum.h"
#include "service/sum.h"

/* The most nodes in the stacks of one event in a stored roll-up. */
enum { CONTENTS_MAX_STORED_NODES = 200000 };

typedef struct {
    GHashTable *builds; /* a build-id in hex, to its Sum */
    GHashTable *events; /* an event, to its StackSum */
} Contents;

Contents *contents_new(void);
void contents_free(Contents *contents);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Contents, contents_free)

/* These find or add. */
Sum *contents_sum(Contents *contents, const char *build_id);
StackSum *contents_stacks(Contents *contents, const char *event);
/* The same, but the caller takes it over. */
Sum *contents_take_sum(Contents *contents, const char *build_id);
StackSum *contents_take_stacks(Contents *contents, const char *event);

/* What to read of a piece. With neither a build nor an event, all of it. */
typedef struct {
    const char *build_id, *event;
    StackChoice stacks;
} Wanted;

/* These return false if the bytes are damaged. */
bool contents_add_batch(Contents *contents, GBytes *bytes, const Wanted *wanted);
/* *stamp becomes what it was stored with, unless stamp is NULL. */
bool contents_add_stored(Contents *contents, GBytes *bytes, const Wanted *wanted, char **stamp);

/* Takes other and frees it. */
void contents_absorb(Contents *contents, Contents *other);
/* Prunes each event's stacks to that many nodes. */
void contents_prune(Contents *contents, uint32_t most_nodes);

GBytes *contents_encode(const Contents *contents, const char *stamp);
