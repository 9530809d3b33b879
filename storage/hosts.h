/* Whole-host samplers, as their heartbeats describe them, and their hosts' telemetry. */
#pragma once

#include <stdint.h>

#include "storage/db.h"

/* What there is to tell a sampler. Usually it is nothing. */
typedef struct {
    bool has_orders;   /* that it has yet to finish */
    bool may_be_asked; /* for one of the binaries that it offers */
} SamplerBusiness;

/* heartbeat has been checked. The sampler counts as gone after silence_s without another. */
bool hosts_note_heartbeat(Db *db, const json_t *heartbeat, int64_t silence_s, SamplerBusiness *business,
                          GError **error);

/* An array of every live sampler, and of the last one of each host that has none. host may be NULL. */
json_t *hosts_list(Db *db, const char *host, GError **error);

/* An array of {"at", READING...}, oldest first: the newest 10,000 in the period. */
json_t *hosts_telemetry(Db *db, const char *host, int64_t since, int64_t until, GError **error);

/* For each of one or more services, the registered builds that it runs:
 * {service: [{"build_id", "last_day", "last_week", "traced_share"}]}. The middle two count samples. */
json_t *hosts_registered_builds(Db *db, const json_t *services, GError **error);

/* Forgets samplers, telemetry and orders older than that. */
bool hosts_expire(Db *db, int64_t seconds, GError **error);
