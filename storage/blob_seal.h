/* The seal that ends every stored blob: the content's size (8 bytes) and CRC-32 (4 bytes), little-endian, then "ANB1".
 * It comes last so that a file can be sealed where it lies, and its content mapped as it is. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* A copy of content, with its seal. */
GBytes *blob_seal(GBytes *content);
bool blob_seal_file(const char *path, GError **error);

/* These fail with ANNEAL_ERROR_NOT_FOUND if the seal does not fit the content. key is for the message. */
GBytes *blob_unseal(GBytes *sealed, const char *key, GError **error);
bool blob_check_file(int fd, const char *key, uint64_t *content_size, GError **error);
