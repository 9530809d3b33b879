/* The functions whose cost moved most between two builds. A function is counted wherever it was inlined, and without
 * what was inlined in it, so a change of inlining alone moves nothing. */
#pragma once

#include "service/gains/contenders.h"
#include "service/service.h"
#include "storage/names.h"

/* {basis, shares: [{function, share_before, share_after}]}: the candidates, from samples. basis is "time" if both
 * builds have stacks, and else "executed code". An empty object if a build lacks samples or debug info. */
json_t *movers_measure(Service *service, const Name *name, Pair pair, GError **error);

/* Those shares that moved most, each with its "change" as a share of the base's whole cost, given the speed-up. */
json_t *movers_rank(const json_t *shares, double gain);
