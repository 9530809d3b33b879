/* The identity of one build of a binary. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum { BUILD_ID_MAX_BYTES = 63 };

/* Unused bytes are zero, so values can be copied and compared whole. */
typedef struct {
    uint8_t size;
    uint8_t bytes[BUILD_ID_MAX_BYTES];
} BuildId;

/* Returned by value, for use in messages: build_id_hex(&id).text */
typedef struct {
    char text[2 * BUILD_ID_MAX_BYTES + 1];
} BuildIdHex;

bool build_id_from_bytes(BuildId *id, const void *bytes, size_t size, GError **error);
/* Takes hex digits of either case. */
bool build_id_parse(BuildId *id, const char *hex, GError **error);
BuildIdHex build_id_hex(const BuildId *id);

/* For GHashTable keys that point to a BuildId. */
guint build_id_hash(gconstpointer id);
gboolean build_id_equal(gconstpointer a, gconstpointer b);
