/* Counts to and from their protobuf message, for the codecs in this layer. */
#pragma once

#include <batch.pb-c.h>

#include "wire/counts.h"
#include "wire/frame.h"

Pb__Counts *counts_to_message(Counts *counts, Arena *arena);
/* Adds the message's rows to counts. A NULL message has none. */
bool counts_add_message(Counts *counts, const Pb__Counts *message, GError **error);
