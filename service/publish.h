/* When a line gets a new version, and the files of versions. */
#pragma once

#include "pgo/format.h"
#include "service/service.h"
#include "storage/versions.h"

/* Gives the line a new version if it has none, or if one is due. With fresh, any change makes one due.
 * Fails with ANNEAL_ERROR_NOT_FOUND, and says why, if there is nothing to make a profile from. */
bool publish_line(Service *service, const Name *name, const char *flavor, const char *selector, bool fresh,
                  GError **error);

/* The refresh job: does the same for every line of a name. */
bool publish_refresh(Service *service, const char *name, GError **error);

/* Finds a version's file in a format, and writes it the first time. */
bool publish_file(Service *service, int64_t id, const ProfileFormat *format, VersionFile *file, GError **error);

/* A file that is damaged is written again from its model. */
GBytes *publish_read(Service *service, const VersionFile *file, GError **error);
Profile *publish_read_model(Service *service, const Version *version, GError **error);
