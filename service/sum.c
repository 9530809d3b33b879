#include "service/sum.h"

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

void sum_add_host(GHashTable *hosts, const char *host, HostShare share)
{
    HostShare *total = g_hash_table_lookup(hosts, host);
    if (!total) {
        total = g_new0(HostShare, 1);
        g_hash_table_insert(hosts, g_strdup(host), total);
    }
    if (!g_uint64_checked_add(&total->weight, total->weight, share.weight))
        total->weight = UINT64_MAX;
    total->samples += share.samples;
}

void sum_add_binary(Sum *sum, const char *host, const BatchBinary *binary)
{
    counts_merge(sum->counts, binary->counts, 1);
    sum->samples += binary->samples;
    sum->traced += binary->traced;
    sum_add_host(sum->hosts, host, (HostShare){sum_weight_of(binary->counts), binary->samples});
}

void sum_add_hosts(GHashTable *hosts, const Sum *sum, double scale)
{
    GHashTableIter iter;
    gpointer host, value;
    for (g_hash_table_iter_init(&iter, sum->hosts); g_hash_table_iter_next(&iter, &host, &value);) {
        const HostShare *share = value;
        sum_add_host(hosts, host, (HostShare){to_count((double)share->weight * scale), share->samples});
    }
}

void sum_absorb(Sum *sum, Sum *other, double scale)
{
    if (scale == 1 && counts_is_empty(sum->counts)) {
        counts_free(sum->counts);
        sum->counts = g_steal_pointer(&other->counts);
    } else {
        counts_merge(sum->counts, other->counts, scale);
    }
    sum->samples += other->samples;
    sum->traced += other->traced;
    sum->unreadable += other->unreadable;
    sum->is_lagging |= other->is_lagging;
    sum_add_hosts(sum->hosts, other, scale);
    sum_free(other);
}

static void subtract_rows(Counts *rest, CountKind kind, Counts *whole, Counts *part)
{
    size_t length, part_length, next = 0;
    const CountRow *rows = counts_rows(whole, kind, &length), *part_rows = counts_rows(part, kind, &part_length);
    for (size_t i = 0; i < length; i++) {
        CountRow row = rows[i];
        while (next < part_length &&
               (part_rows[next].from < row.from || (part_rows[next].from == row.from && part_rows[next].to < row.to)))
            next++;
        if (next < part_length && part_rows[next].from == row.from && part_rows[next].to == row.to)
            row.count -= MIN(part_rows[next].count, row.count);
        counts_add(rest, kind, row);
    }
}

void sum_subtract(Sum *sum, const Sum *part)
{
    g_autoptr(Counts) whole = sum->counts;
    sum->counts = counts_new();
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        subtract_rows(sum->counts, kind, whole, part->counts);
    sum->samples -= MIN(part->samples, sum->samples);
    sum->traced -= MIN(part->traced, sum->traced);
    GHashTableIter iter;
    gpointer host;
    for (g_hash_table_iter_init(&iter, part->hosts); g_hash_table_iter_next(&iter, &host, NULL);)
        g_hash_table_remove(sum->hosts, host);
}
