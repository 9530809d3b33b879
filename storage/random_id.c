#include "storage/random_id.h"

#include <glib.h>
#include <sodium.h>

char *random_id(size_t digits)
{
    g_autofree uint8_t *bytes = g_malloc(digits / 2);
    randombytes_buf(bytes, digits / 2);
    return sodium_bin2hex(g_malloc(digits + 1), digits + 1, bytes, digits / 2);
}
