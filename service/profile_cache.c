#include "service/profile_cache.h"

#include <sodium.h>
#include <string.h>

#include "service/history/cache.h"
#include "service/state.h"
#include "symbolizer/sym_check.h"

/* Followed by the encoded profile, which has its own checksum. */
typedef struct {
    uint8_t stamp[crypto_generichash_BYTES]; /* of what it was made from, and of usage */
    ProfileUsage usage;
} Header;

static Header make_header(Counts *counts, const SymIndex *index, const ProfileUsage *usage)
{
    crypto_generichash_state state;
    Header header = {.usage = *usage};
    int64_t richness = sym_check_richness(sym_index_info(index));
    crypto_generichash_init(&state, (const uint8_t *)ANNEAL_VERSION, sizeof ANNEAL_VERSION, sizeof header.stamp);
    crypto_generichash_update(&state, (const uint8_t *)&richness, sizeof richness);
    crypto_generichash_update(&state, (const uint8_t *)usage, sizeof *usage);
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        size_t length;
        const CountRow *rows = counts_rows(counts, kind, &length);
        for (size_t i = 0; i < length; i++) {
            const uint64_t fields[] = {rows[i].from, rows[i].to, rows[i].count,
                                       (uint64_t)kind << 32 | rows[i].to_length};
            crypto_generichash_update(&state, (const uint8_t *)fields, sizeof fields);
        }
    }
    crypto_generichash_final(&state, header.stamp, sizeof header.stamp);
    return header;
}

static Profile *load(Service *service, const char *key, Counts *counts, const SymIndex *index, ProfileUsage *usage)
{
    g_autoptr(GBytes) bytes = blobs_get(service->blobs, key, NULL);
    Header stored;
    if (!bytes || g_bytes_get_size(bytes) <= sizeof stored)
        return NULL;
    memcpy(&stored, g_bytes_get_data(bytes, NULL), sizeof stored);
    const Header expected = make_header(counts, index, &stored.usage);
    if (memcmp(expected.stamp, stored.stamp, sizeof stored.stamp) != 0)
        return NULL;
    *usage = stored.usage;
    g_autoptr(GBytes) encoded = g_bytes_new_from_bytes(bytes, sizeof stored, g_bytes_get_size(bytes) - sizeof stored);
    return profile_decode(encoded, NULL);
}

Profile *profile_cache_build(Service *service, const char *user, Counts *counts, const SymIndex *index,
                             ProfileUsage *usage, GError **error)
{
    g_autofree char *key = cache_key("profile %s %s", build_id_hex(&sym_index_info(index)->id).text, user);
    Profile *profile = load(service, key, counts, index, usage);
    if (profile)
        return profile;
    profile = profile_build(counts, index, usage, error);
    if (!profile)
        return NULL;
    const Header header = make_header(counts, index, usage);
    g_autoptr(GBytes) encoded = profile_encode(profile);
    GByteArray *out = g_byte_array_append(g_byte_array_new(), (const uint8_t *)&header, sizeof header);
    g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(
        g_byte_array_append(out, g_bytes_get_data(encoded, NULL), g_bytes_get_size(encoded)));
    blobs_put(service->blobs, key, bytes, BLOB_DERIVED, NULL);
    return profile;
}
