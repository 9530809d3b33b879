/* The stored form of a StackSum. */
#pragma once

#include "service/stacks/stack_sum.h"

/* Stores the selected side. */
GBytes *stored_stacks_encode(const StackSum *sum);

/* Adds to the selected side. Returns false, having added nothing, if the bytes are damaged. */
bool stored_stacks_add(StackSum *sum, GBytes *bytes, const StackChoice *choice);
