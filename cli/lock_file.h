/* The file of `anneal pull --lock`. A line is KEY DIGEST, where the key is the name, the format and whatever narrowed
 * the pull, with single spaces. Lines that begin with # are comments. */
#pragma once

#include "base/error.h"

/* Sets *digest to NULL if the file or the key is absent. */
bool lock_file_find(const char *path, const char *key, char **digest, GError **error);

/* Keeps the other lines as they are, also when several pulls write at once. */
bool lock_file_set(const char *path, const char *key, const char *digest, GError **error);

/* What both are made of: finds the key's digest among a file's lines. */
bool lock_file_search(char **lines, const char *key, char **digest, GError **error);
