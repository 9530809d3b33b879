#include "pgo/merged_calls.h"

#include <stdlib.h>

#include "base/bisect.h"

enum { DIRECT_CALL_BYTES = 5 };

/* One call instruction. */
typedef struct {
    uint64_t address;
    const BuilderCall *targets, *targets_end;
    const PlacedProbe *last_probe; /* on the path that falls into it */
    bool is_indirect;
    uint64_t count, jumped_to; /* all its calls, and those whose path joined after last_probe */
} Site;

static int compare_probes(const void *a, const void *b)
{
    return COMPARE(((const PlacedProbe *)a)->address, ((const PlacedProbe *)b)->address);
}

/* The last probe at or before an address, in the same piece of code; or NULL. */
static const PlacedProbe *probe_before(const Builder *builder, const GArray *probes, uint64_t address)
{
    const PlacedProbe *all = (const PlacedProbe *)probes->data;
    guint low = BISECT(PlacedProbe, probes, address, address);
    const CoveredPiece *covered = coverage_piece_at(builder->coverage, address);
    return low && covered && all[low - 1].address >= covered->piece.begin ? &all[low - 1] : NULL;
}

static bool is_lost(const PlacedProbe *neighbour, int step)
{
    uint32_t number = neighbour->number + step;
    return number && !scope_has_place(neighbour->scope, (Location){.offset = number});
}

/* The last probe that is not shared by all paths to a call. The back end merges calls before the block in which their
 * paths join, but the optimizer moves them into it, behind its probe. */
static const PlacedProbe *last_own_probe(const Builder *builder, const GArray *probes, uint64_t call)
{
    const PlacedProbe *last = probe_before(builder, probes, call);
    const PlacedProbe *earlier = last ? probe_before(builder, probes, last->address - 1) : NULL;
    bool is_join = earlier && earlier < last && earlier->scope == last->scope && is_lost(last, -1) &&
                   (!is_lost(last, 1) || is_lost(earlier, 1));
    return is_join ? earlier : last;
}

static GArray *find_sites(const Builder *builder, const GArray *probes, const GArray *calls)
{
    GArray *sites = g_array_new(false, false, sizeof(Site));
    Site site = {0};
    uint64_t previous = 0;
    EACH_ITEM (const BuilderCall, call, calls) {
        if (!site.targets)
            site = (Site){call->from, call, .last_probe = last_own_probe(builder, probes, call->from)};
        site.count = saturating_add(site.count, call->count);
        site.targets_end = call + 1;
        if (site.targets_end == call_end || site.targets_end->from != call->from) {
            /* A second such call after one probe has a number that cannot be told. */
            if (site.last_probe && site.last_probe->address > previous && site.count)
                g_array_append_val(sites, site);
            previous = site.address;
            site.targets = NULL;
        }
    }
    return sites;
}

/* 0 if the address lies after the site's last probe, and no further than its call. */
static int compare_with_site(const void *address, const void *entry)
{
    const Site *site = entry;
    uint64_t at = *(const uint64_t *)address;
    return at > site->address ? 1 : -(at <= site->last_probe->address && at != site->address);
}

static Site *site_ahead_of(GArray *sites, uint64_t address)
{
    return bsearch(&address, sites->data, sites->len, sizeof(Site), compare_with_site);
}

/* A share of a site's calls, for the call that should follow a probe. */
typedef struct {
    const Site *site;
    const PlacedProbe *after;
    uint64_t count;
} Path;

static void add_path(GArray *paths, const Site *site, const PlacedProbe *after, uint64_t count)
{
    if (after && count && is_lost(after, 1))
        g_array_append_val(paths, ((Path){site, after, count}));
}

static GArray *find_paths(const Builder *builder, const GArray *probes, GArray *sites)
{
    size_t length = 0;
    const CountRow *ranges = counts_rows(builder->counts, COUNT_RANGE, &length);
    for (size_t i = 0; i < length; i++) {
        Site *site = site_ahead_of(sites, ranges[i].to);
        if (site && site->address == ranges[i].to)
            site->is_indirect = ranges[i].to_length != DIRECT_CALL_BYTES;
    }

    GArray *paths = g_array_new(false, false, sizeof(Path));
    const CountRow *branches = counts_rows(builder->counts, COUNT_BRANCH, &length);
    for (size_t i = 0; i < length; i++) {
        Site *site = site_ahead_of(sites, branches[i].to);
        if (!site || !site->is_indirect || branches[i].to == site->last_probe->address)
            continue;
        const CoveredPiece *covered = coverage_piece_at(builder->coverage, site->address);
        if (covered != coverage_piece_at(builder->coverage, branches[i].from))
            continue; /* a return */
        uint64_t count =
            MIN(saturating_scale(branches[i].count, covered->branch_factor), site->count - site->jumped_to);
        site->jumped_to += count;
        add_path(paths, site, probe_before(builder, probes, branches[i].from), count);
    }
    EACH_ITEM (const Site, site, sites) {
        uint64_t address = site->last_probe->address;
        uint64_t passed = coverage_sum(builder->coverage, address, address + 1).peak;
        if (site->is_indirect)
            add_path(paths, site, site->last_probe, MIN(passed, site->count - site->jumped_to));
    }
    return paths;
}

void merged_calls_restore(const Builder *builder, GArray *probes, const GArray *calls)
{
    if (!calls->len)
        return;
    g_array_sort(probes, compare_probes); /* stable, so of those at one address the last to run stays last */
    g_autoptr(GArray) sites = find_sites(builder, probes, calls);
    if (!sites->len)
        return;
    g_autoptr(GArray) paths = find_paths(builder, probes, sites);
    EACH_ITEM (const Path, path, paths) {
        ProfileScope *scope = path->after->scope;
        Location at = {.offset = path->after->number + 1};
        ProfileLine *line = scope_line(scope, at);
        line->count = saturating_add(line->count, path->count);
        double share = (double)path->count / (double)path->site->count;
        for (const BuilderCall *target = path->site->targets; target != path->site->targets_end; target++)
            scope_add_call(scope, at, target->callee, saturating_scale(target->count, share));
    }
}
