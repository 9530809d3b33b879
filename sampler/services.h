/* Names the kernel's groups of processes. A service is the groups with one name in one cgroup, and gets one batch a
 * window. */
#pragma once

#include "sampler/plan.h"
#include "sampler/window.h"

typedef struct {
    char *name;
    GHashTable *labels;
    GroupPlan plan;
    /* What this window has of it; each is NULL until it has something. */
    Window *window;
    Stacks *stacks;
    uint64_t samples[SLOTS + 1]; /* by the bits of GroupPlan.wants, since the orders were last told */
} Service;

typedef struct Services Services;

/* Borrows both. Unless the whole host is sampled, it starts with the one service, which is group 0. */
Services *services_new(const Settings *settings, Probe *probe);
void services_free(Services *services);

/* Gives the kernel each group's share of the plan, which must last until the next call. */
void services_follow_plan(Services *services, const Plan *plan);
void services_add_group(Services *services, const GroupRecord *record);
/* Notes that the group is in use. NULL if it is unknown. */
Service *services_use(Services *services, uint64_t group);
/* Of Service. Free the list, but not what it points to. */
GList *services_list(const Services *services);
/* To be called between windows. Forgets the groups that have gone quiet, and the services left with none. */
void services_retire(Services *services);
