/* The inside of a Service, for the files of this folder. It holds only what can be lost: the truth is in storage. */
#pragma once

#include <stdatomic.h>

#include "service/hosts/appetites.h"
#include "service/index_cache.h"
#include "service/intake.h"
#include "service/recent.h"
#include "service/roster.h"
#include "service/service.h"
#include "storage/site.h"

enum { PUBLISH_LOCKS = 64, INDEXERS_AT_ONCE = 2 };

typedef struct Workers Workers;

struct Service {
    ServiceConfig config;
    char *admin_token_path;
    Site *site;
    Db *db; /* the site's, like blobs */
    Blobs *blobs;
    Workers *workers;
    Intake intake;

    IndexCache *indexes;
    Roster *roster;
    Appetites *appetites;
    Recent *pulls, *pulls_by_state, *probes;
    GAsyncQueue *indexer_turns;          /* one item for each indexer that may start */
    GMutex publish_locks[PUBLISH_LOCKS]; /* so that a crowd of pulls makes one draft */
    atomic_bool draining, stopping;
    atomic_bool was_unready;
    atomic_bool is_outdated; /* a newer release has changed the schema */
};
