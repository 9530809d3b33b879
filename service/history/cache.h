/* Sums that are kept only to save time. Any of them may be lost, damaged or overwritten. */
#pragma once

#include "service/history/contents.h"
#include "service/service.h"

#define CACHE_FOLDER "sums"

enum { CACHE_LIFE_S = 3 * 86400 };

/* The blob's key for the sum that this text describes. */
char *cache_key(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* NULL if there is none. *stamp becomes what it was saved with. */
Contents *cache_load(Service *service, const char *key, char **stamp);
void cache_save(Service *service, const char *key, const Contents *contents, const char *stamp);
