/* compare_builds OLD_RECORDING OLD_BINARY NEW_RECORDING NEW_BINARY [MERGED]
 * Prints as JSON what the server would learn from the two, and writes their merged profile as LLVM text. */
#include <jansson.h>

#include "pgo/compare.h"
#include "pgo/format.h"
#include "pgo/merge.h"
#include "pgo/recording.h"
#include "symbolizer/local_index.h"

typedef struct {
    SymIndex *index;
    Counts *counts;
    uint64_t samples;
    Profile *profile;
} Build;

static void build_clear(Build *build)
{
    g_clear_pointer(&build->index, sym_index_free);
    counts_free(build->counts);
    profile_free(build->profile);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Build, build_clear)

/* Takes the batch as the server would get it. */
static bool collect(Batch *sent, void *data, GError **error)
{
    Build *build = data;
    g_autoptr(GBytes) encoded = batch_encode(sent);
    g_autoptr(Batch) batch = batch_decode(encoded, error);
    for (guint i = 0; batch && i < batch->binaries->len; i++) {
        const BatchBinary *binary = batch->binaries->pdata[i];
        if (build_id_equal(&binary->id, &sym_index_info(build->index)->id)) {
            counts_merge(build->counts, binary->counts, 1);
            build->samples += binary->samples;
        }
    }
    return batch;
}

static bool load(Build *build, const char *recording, const char *binary, GError **error)
{
    build->counts = counts_new();
    build->index = local_index_open(binary, NULL, error);
    if (build->index && recording_read(recording, &(RecordingOptions){0}, collect, build, error))
        build->profile = profile_build(build->counts, build->index, NULL, error);
    return build->profile;
}

static bool write_merged(const Build *old, const Build *current, const char *path, GError **error)
{
    g_autoptr(Profile) merged = profile_merge((ProfilePart[]){{current->profile, 1}, {old->profile, 1}}, 2, error);
    const ProfileFormat *format = profile_format_parse("llvm-text", NULL);
    g_autoptr(GBytes) text = merged ? profile_format_write(format, merged, error) : NULL;
    return text && g_file_set_contents(path, g_bytes_get_data(text, NULL), (gssize)g_bytes_get_size(text), error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_auto(Build) old = {0};
    g_auto(Build) current = {0};
    if (argc < 5)
        return 2;
    if (!load(&old, argv[1], argv[2], &error) || !load(&current, argv[3], argv[4], &error) ||
        (argc > 5 && !write_merged(&old, &current, argv[5], &error)))
        return error_report(error);

    g_autoptr(Profile) published = profile_trim(old.profile);
    g_autoptr(Profile) candidate = profile_trim(current.profile);
    g_autoptr(GArray) changes = profile_changes(published, candidate, SIZE_MAX);
    json_t *rewritten = json_object();
    for (guint i = 0; i < changes->len; i++) {
        const ProfileChange *change = &g_array_index(changes, ProfileChange, i);
        if (change->source_changed)
            json_object_set_new(rewritten, change->function, json_real(change->share_before));
    }
    double drift = profile_drift(published, candidate);
    json_t *report =
        json_pack("{sf sb sf so}", "drift", drift, "publishes", profile_drift_is_real(drift, current.samples), "match",
                  profile_match(published, current.index), "rewritten", rewritten);
    int status = json_dumpf(report, stdout, 0);
    json_decref(report);
    return status != 0;
}
