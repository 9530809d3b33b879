/* Where batches go: a file, or through the spool to the server. A thread delivers them, so sampling never waits. */
#pragma once

#include "sampler/settings.h"
#include "sampler/spool.h"

typedef struct Sink Sink;

/* Fails if the server refuses the token. For a command or a process, it also fails if the server is down. */
Sink *sink_open(const Settings *settings, GError **error);
void sink_free(Sink *sink);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sink, sink_free)

void sink_put(Sink *sink, const Batch *batch);
/* Needs a server. */
SpoolState sink_state(Sink *sink);
/* The server has answered someone else, so a batch that is waiting out its back-off may go at once. */
void sink_hurry(Sink *sink);
/* Waits a little for the server to take every batch. What it does not take stays in the spool, which the error names.
 * For a whole host that is no failure, since the next start sends it. */
bool sink_finish(Sink *sink, GError **error);
