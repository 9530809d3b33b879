/* Counts to and from their protobuf message, for the codecs in this layer. */
#pragma once

#include <batch.pb-c.h>

#include "wire/counts.h"
#include "wire/frame.h"

Pb__Counts *counts_to_message(Counts *counts, Arena *arena);
/* Gives empty counts the message's rows. A NULL message has none. */
bool counts_add_message(Counts *counts, const Pb__Counts *message, GError **error);
