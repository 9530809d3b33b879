#include "service/sum.h"

#include <sodium.h>
#include <string.h>

/* stamp, samples, traced, unreadable, hosts, counts. The type keys the checksum, so another layout fails it. */
#define STORED_TYPE "(sttta{s(tt)}ay)"

enum { CHECKSUM_BYTES = 16 };

Sum *sum_new(void)
{
    Sum *sum = g_new0(Sum, 1);
    sum->counts = counts_new();
    sum->hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return sum;
}

void sum_free(Sum *sum)
{
    if (!sum)
        return;
    counts_free(sum->counts);
    g_hash_table_unref(sum->hosts);
    g_free(sum);
}

static uint64_t to_count(double value)
{
    return value < 0x1p64 ? (uint64_t)value : UINT64_MAX;
}

static double total_of(Counts *counts, CountKind kind)
{
    size_t length;
    const CountRow *rows = counts_rows(counts, kind, &length);
    double total = 0;
    for (size_t i = 0; i < length; i++)
        total += (double)rows[i].count;
    return total;
}

uint64_t sum_weight_of(Counts *counts)
{
    /* Real branches weigh less than their ranges. Those that do not must still count against their host. */
    double ranges = counts_range_bytes(counts), branches = total_of(counts, COUNT_BRANCH);
    return to_count(MAX(ranges, branches) + total_of(counts, COUNT_POINT));
}

static void add_host(GHashTable *hosts, const char *host, HostShare more)
{
    HostShare *share = g_hash_table_lookup(hosts, host);
    if (!share) {
        share = g_new0(HostShare, 1);
        g_hash_table_insert(hosts, g_strdup(host), share);
    }
    if (!g_uint64_checked_add(&share->weight, share->weight, more.weight))
        share->weight = UINT64_MAX;
    share->samples += more.samples;
}

void sum_add_binary(Sum *sum, const char *host, const BatchBinary *binary)
{
    counts_merge(sum->counts, binary->counts, 1);
    sum->samples += binary->samples;
    sum->traced += binary->traced;
    add_host(sum->hosts, host, (HostShare){sum_weight_of(binary->counts), binary->samples});
}

void sum_add_hosts(GHashTable *hosts, const Sum *sum, double scale)
{
    GHashTableIter iter;
    gpointer host, value;
    for (g_hash_table_iter_init(&iter, sum->hosts); g_hash_table_iter_next(&iter, &host, &value);) {
        const HostShare *share = value;
        add_host(hosts, host, (HostShare){to_count((double)share->weight * scale), share->samples});
    }
}

void sum_add(Sum *sum, const Sum *other, double scale)
{
    counts_merge(sum->counts, other->counts, scale);
    sum->samples += other->samples;
    sum->traced += other->traced;
    sum->unreadable += other->unreadable;
    sum_add_hosts(sum->hosts, other, scale);
}

static void reduce_rows(Counts *reduced, CountKind kind, Counts *whole, Counts *part, double scale)
{
    size_t length, part_length, next = 0;
    const CountRow *rows = counts_rows(whole, kind, &length), *part_rows = counts_rows(part, kind, &part_length);
    for (size_t i = 0; i < length; i++) {
        CountRow row = rows[i];
        while (next < part_length &&
               (part_rows[next].from < row.from || (part_rows[next].from == row.from && part_rows[next].to < row.to)))
            next++;
        if (next < part_length && part_rows[next].from == row.from && part_rows[next].to == row.to) {
            uint64_t own = MIN(part_rows[next].count, row.count);
            row.count = row.count - own + to_count((double)own * scale);
        }
        counts_add(reduced, kind, row);
    }
}

void sum_reduce_part(Sum *sum, const Sum *part, double scale)
{
    g_autoptr(Counts) whole = sum->counts;
    sum->counts = counts_new();
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        reduce_rows(sum->counts, kind, whole, part->counts, scale);
}

static void checksum(GBytes *bytes, uint8_t result[CHECKSUM_BYTES])
{
    crypto_generichash(result, CHECKSUM_BYTES, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
                       (const uint8_t *)STORED_TYPE, sizeof STORED_TYPE);
}

GBytes *sum_encode(const Sum *sum, const char *stamp)
{
    GVariantBuilder hosts;
    g_variant_builder_init(&hosts, G_VARIANT_TYPE("a{s(tt)}"));
    GHashTableIter iter;
    gpointer host, value;
    for (g_hash_table_iter_init(&iter, sum->hosts); g_hash_table_iter_next(&iter, &host, &value);)
        g_variant_builder_add(&hosts, "{s(tt)}", host, ((HostShare *)value)->weight, ((HostShare *)value)->samples);
    g_autoptr(GBytes) counts = counts_encode(sum->counts);
    g_autoptr(GVariant) stored =
        g_variant_ref_sink(g_variant_new("(sttta{s(tt)}@ay)", stamp, sum->samples, sum->traced, sum->unreadable, &hosts,
                                         g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, counts, TRUE)));
    g_autoptr(GBytes) body = g_variant_get_data_as_bytes(stored);
    uint8_t check[CHECKSUM_BYTES];
    checksum(body, check);
    GByteArray *out = g_byte_array_append(g_byte_array_new(), check, sizeof check);
    return g_byte_array_free_to_bytes(g_byte_array_append(out, g_bytes_get_data(body, NULL), g_bytes_get_size(body)));
}

Sum *sum_decode(GBytes *bytes, char **stamp)
{
    if (g_bytes_get_size(bytes) <= CHECKSUM_BYTES)
        return NULL;
    g_autoptr(GBytes) body = g_bytes_new_from_bytes(bytes, CHECKSUM_BYTES, g_bytes_get_size(bytes) - CHECKSUM_BYTES);
    uint8_t check[CHECKSUM_BYTES];
    checksum(body, check);
    if (memcmp(check, g_bytes_get_data(bytes, NULL), sizeof check) != 0)
        return NULL;

    g_autoptr(GVariant) stored = g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(STORED_TYPE), body, TRUE));
    g_autoptr(Sum) sum = sum_new();
    g_autoptr(GVariantIter) hosts = NULL;
    g_autoptr(GVariant) counts = NULL;
    g_variant_get(stored, "(sttta{s(tt)}@ay)", stamp, &sum->samples, &sum->traced, &sum->unreadable, &hosts, &counts);
    const char *host;
    for (HostShare share; g_variant_iter_next(hosts, "{&s(tt)}", &host, &share.weight, &share.samples);)
        add_host(sum->hosts, host, share);
    g_autoptr(GBytes) encoded_counts = g_variant_get_data_as_bytes(counts);
    counts_free(sum->counts);
    sum->counts = counts_decode(encoded_counts, NULL);
    return sum->counts ? g_steal_pointer(&sum) : NULL;
}
