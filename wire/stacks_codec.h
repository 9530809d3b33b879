/* Stacks to and from their protobuf message, for the batch's codec. */
#pragma once

#include "wire/fields.h"
#include "wire/stacks.h"

/* NULL if there are no events. */
Pb__Stacks *stacks_to_message(const Stacks *stacks, Arena *arena);
/* Fills empty stacks. A NULL message has none. */
bool stacks_read_message(Stacks *stacks, const Pb__Stacks *message, GError **error);
/* The same, as batch_decode_as_trees describes. */
bool stacks_read_trees(Stacks *stacks, const Pb__Stacks *message, GError **error);
