/* jansson, with a scope guard and readers for an object's members. A missing member reads as NULL or 0. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

static inline const char *json_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static inline int64_t json_int(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static inline double json_double(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static inline bool json_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

/* Runs the next statement with item pointing to each element of an array, which may be NULL. */
#define JSON_FOR_EACH(item, array)                                                                                     \
    for (json_t *item##_all = (json_t *)(array), *item = NULL; item##_all; item##_all = NULL)            /* NOLINT */  \
        for (size_t item##_index = 0; (item = json_array_get(item##_all, item##_index)); item##_index++) /* NOLINT */
