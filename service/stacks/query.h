/* Answers a request for stacks. */
#pragma once

#include "base/build_id.h"
#include "base/json.h"
#include "service/service.h"

/* Users' text, as docs/stacks.md describes it. Any may be NULL. */
typedef struct {
    const char *service, *host, *build_id, *job, *since, *until, *select;
    const char *base, *event, *group_by, *format, *wait;
} StacksQuery;

typedef struct {
    GBytes *bytes;
    const char *media_type;
    const char *unit; /* "nanoseconds" or "events" */
    uint64_t samples, dropped;
    /* Of the builds without debug info, the one that is innermost in the most stacks; NULL if there is none. */
    char *unnamed_path;
    BuildId unnamed_build;
    double unnamed_share;
} StacksAnswer;

void stacks_answer_clear(StacksAnswer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StacksAnswer, stacks_answer_clear)

/* Checks a query and returns its selection. Unless event is NULL, *event is the event's name, for the caller to free.
 */
json_t *stacks_query_parse(const StacksQuery *query, char **event, GError **error);

/* Fails with ANNEAL_ERROR_NOT_FOUND, saying what there is, rather than answer with no stacks. */
bool stacks_query(Service *service, const Caller *caller, const StacksQuery *query, StacksAnswer *answer,
                  GError **error);
