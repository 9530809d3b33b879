/* How many branch records the server wants of each registered build: more while its profile is hungry, and fewer once
 * it is saturated. That changes over hours, so each service's answer is reused for half a minute. */
#pragma once

#include "storage/db.h"

typedef struct Appetites Appetites;

Appetites *appetites_new(void);
void appetites_free(Appetites *appetites);

/* The "branches" of a heartbeat's reply (wire/heartbeat.h), for a host that runs this array of services. */
json_t *appetites_of_services(Appetites *appetites, Db *db, const json_t *services, GError **error);
