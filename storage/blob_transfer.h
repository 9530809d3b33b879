/* Copying many blobs from one store to another, several at a time. */
#pragma once

#include "storage/blobs.h"

typedef struct {
    int64_t copied, bytes;
    int64_t present; /* were there already, and whole */
    int64_t damaged; /* or gone, in the source; each is logged */
} TransferTotals;

/* keys are as garbage_used_keys gives them. Every blob's checksum is verified on the way. Logs its progress. */
bool blob_transfer(Blobs *from, Blobs *to, char **keys, TransferTotals *totals, GError **error);
