/* Where batches go: a file, or the server. A thread delivers them, so that sampling never waits. */
#pragma once

#include "base/http_client.h"
#include "wire/batch.h"

typedef struct Sink Sink;

Sink *sink_open_file(const char *path, GError **error);
/* Fails if the server is down or refuses the token. */
Sink *sink_open_server(const HttpClientOptions *options, GError **error);
void sink_free(Sink *sink);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sink, sink_free)

void sink_put(Sink *sink, const Batch *batch);
/* Waits until every batch is durable. What the server does not take is kept in a file, which the error names. */
bool sink_finish(Sink *sink, GError **error);
