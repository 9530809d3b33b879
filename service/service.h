/* The running server, apart from HTTP. Every function of this folder may be called from any thread. */
#pragma once

#include <stdint.h>

#include "service/history/keeping.h"
#include "storage/tokens.h"

typedef enum { DUTY_INGEST = 1, DUTY_JOBS = 2, DUTY_QUERIES = 4 } Duty;

typedef struct {
    const char *data_directory;
    const char *database;       /* NULL: a private PostgreSQL in the data directory */
    const char *blobs;          /* NULL: a folder of the data directory */
    unsigned duties;            /* Duty; 0 means all */
    GPtrArray *upstreams;       /* Upstream */
    int64_t publish_interval_s; /* the least time between two versions of a mature profile */
    int64_t index_memory;       /* bytes of indexes that stay mapped */
    int64_t indexer_memory;     /* bytes for reading one build's debug info; 0 for the indexer's default */
    int64_t debuginfod_cache;   /* bytes kept of fetched debug files */
    Keeping keeping;
} ServiceConfig;

typedef struct Service Service;

/* Borrows what config points to. */
Service *service_start(const ServiceConfig *config, GError **error);
/* The first step of stopping: it is no longer ready, and requests that only wait for others give up. */
void service_begin_drain(Service *service);
bool service_is_draining(const Service *service);
/* The second: all long work gives up. */
void service_begin_stop(Service *service);
void service_stop(Service *service);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Service, service_stop)

const char *service_admin_token_path(const Service *service);
