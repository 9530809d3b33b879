/* Whether a build may be released. */
#pragma once

#include "service/gains/contenders.h"

/* {status, message, pin}, from those comparisons that are the subject's. pairs are the Pair values of comparisons.
 * subject may be NULL. */
json_t *check_judge(const char *name, const json_t *subject, const GArray *pairs, const json_t *comparisons,
                    double tolerance);
