#include "base/build_id.h"

#include <sodium/utils.h>
#include <string.h>

bool build_id_from_bytes(BuildId *id, const void *bytes, size_t size, GError **error)
{
    if (size == 0 || size > BUILD_ID_MAX_BYTES)
        return error_fail(error, ANNEAL_ERROR_INVALID, "link with -Wl,--build-id=sha1",
                          "a build-id has 1 to %d bytes, and this one has %zu", BUILD_ID_MAX_BYTES, size);
    *id = (BuildId){.size = (uint8_t)size};
    memcpy(id->bytes, bytes, size);
    return true;
}

bool build_id_parse(BuildId *id, const char *hex, GError **error)
{
    uint8_t bytes[BUILD_ID_MAX_BYTES];
    size_t size = 0;
    if (sodium_hex2bin(bytes, sizeof bytes, hex, strlen(hex), NULL, &size, NULL) != 0 || size == 0)
        return error_fail(error, ANNEAL_ERROR_INVALID, "give the hex digits that `readelf -n BINARY` prints",
                          "'%.200s' is not a build-id", hex);
    return build_id_from_bytes(id, bytes, size, error);
}

BuildIdHex build_id_hex(const BuildId *id)
{
    BuildIdHex hex;
    sodium_bin2hex(hex.text, sizeof hex.text, id->bytes, id->size);
    return hex;
}

guint build_id_hash(gconstpointer id)
{
    return g_str_hash(build_id_hex(id).text);
}

gboolean build_id_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(BuildId)) == 0;
}
