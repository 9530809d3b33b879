/* Names the frames of a sum, from the debug info that the server has at this moment. */
#pragma once

#include "service/service.h"
#include "service/stacks/named.h"
#include "service/stacks/stack_sum.h"

typedef struct {
    Place *places; /* one for each of the sum's frames */
    /* Of the builds without debug info, the one that is innermost in the most stacks, and their share. */
    const StackModule *most_unnamed;
    double unnamed_share;

    GStringChunk *text;
    GPtrArray *lines;
} Naming;

/* Gives debuginfod patience_s in all for the builds that are missing. With is_grouped, the roots are groups. */
Naming *naming_new(Service *service, const StackSum *sum, int scope, bool is_grouped, unsigned patience_s,
                   GError **error);
void naming_free(Naming *naming);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Naming, naming_free)
