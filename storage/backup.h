/* Copies of a whole installation. A backup is a blob store of its own: the blobs that rows refer to, a dump of the
 * database, and a manifest that is replaced last. So an interrupted backup leaves the one before it whole.
 *
 * All three leave out what is damaged in the source, and count it. All may be run again after an interruption. */
#pragma once

#include "storage/blob_transfer.h"
#include "storage/site.h"

/* While servers run or not. location is a directory or an S3 URL: empty, or this installation's earlier backup. */
bool backup_make(const SitePlace *from, const char *location, TransferTotals *totals, GError **error);
/* Into an empty database and an empty blob store. */
bool backup_restore(const char *location, const SitePlace *to, TransferTotals *totals, GError **error);
/* From the data directory of a stopped server, to the database and blob store of that place. */
bool backup_move(const SitePlace *place, TransferTotals *totals, GError **error);
