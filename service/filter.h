/* Which samples go into a profile.
 *
 * A selector is a JSON object with any of service, host, labels (an object), since, until (Unix times; until is
 * exclusive), release and build_id. A filter is a selector for one build, without the last two, and with "except":
 * a list of objects with any of host, since and until. */
#pragma once

#include "base/json.h"

enum { SELECTOR_MAX_BYTES = 1024 };

/* text is KEY=VALUE,... or NULL. Keys other than service, host, since and until are labels. */
json_t *selector_parse(const char *text, GError **error);

/* Equal selectors or filters give equal text. */
char *selector_text(const json_t *selector);

/* exclusions are a name's, as names_exclusions gives them. NULL if they leave nothing of the build. */
json_t *filter_for_build(const json_t *selector, const json_t *exclusions, const char *build_id);

/* Drops the conditions that make no difference within a period, so that filters share their sums. NULL if nothing in
 * that period can pass. */
json_t *filter_for_period(const json_t *filter, int64_t since, int64_t until);
json_t *filter_for_hour(const json_t *filter, int64_t hour);

/* The first bound of any of its periods after that time; INT64_MAX if there is none. */
int64_t filter_next_change(const json_t *filter, int64_t after);

/* Whether it tells the hosts of a service apart. */
bool filter_needs_hosts(const json_t *filter);

/* These return a changed copy. */
json_t *filter_without_period(const json_t *filter);
json_t *filter_except_host(const json_t *filter, const char *host);

/* An ISO 8601 date or time, in UTC unless it names a zone, as a Unix time. */
bool filter_parse_time(const char *text, int64_t *seconds, GError **error);
