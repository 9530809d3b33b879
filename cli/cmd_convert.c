#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/elf_image.h"
#include "base/files.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/convert_options.h"
#include "pgo/compare.h"
#include "pgo/merge.h"
#include "pgo/recording.h"
#include "symbolizer/local_index.h"
#include "symbolizer/sym_check.h"

/* What the inputs hold of one build, and of everything else. */
typedef struct {
    BuildId id;
    Counts *counts;
    uint64_t samples, traced;
    GArray *others; /* Tally */
} Collection;

static bool collect(Batch *batch, void *data, G_GNUC_UNUSED GError **error)
{
    Collection *collection = data;
    for (guint i = 0; i < batch->dropped->len; i++) {
        const Tally *line = &g_array_index(batch->dropped, Tally, i);
        tally_add(collection->others, line->reason, line->count);
    }
    for (guint i = 0; i < batch->binaries->len; i++) {
        const BatchBinary *binary = batch->binaries->pdata[i];
        if (build_id_equal(&binary->id, &collection->id)) {
            counts_merge(collection->counts, binary->counts, 1);
            collection->samples += binary->samples;
            collection->traced += binary->traced;
        } else {
            g_autofree char *where =
                g_strdup_printf("in %s (build-id %s)", binary->path, build_id_hex(&binary->id).text);
            tally_add(collection->others, where, binary->samples);
        }
    }
    return true;
}

static bool read_inputs(const ConvertOptions *options, Collection *collection, GError **error)
{
    RecordingOptions reading = {
        .binary = options->binary,
        .recorded_name = options->recorded_name,
        .ignore_build_id = options->ignore_build_id,
        .pid = (uint32_t)options->pid,
        .keep_record_counts = options->inputs->len == 1,
        .counts_are_offsets = options->has_profgen_counts && options->use_offset,
    };
    for (guint i = 0; i < options->inputs->len; i++) {
        const char *path = options->inputs->pdata[i];
        g_autoptr(Progress) progress = progress_begin("reading %s", path);
        reading.progress = progress;
        if (!recording_read(path, &reading, collect, collection, error))
            return false;
    }
    if (!counts_is_empty(collection->counts))
        return true;
    g_autofree char *others = recording_describe_tally(collection->others);
    return error_fail(error, ANNEAL_ERROR_INVALID,
                      "give the very build that was sampled as --binary; if the recording has no build-ids and the "
                      "file had another name, add --profiled-binary-name",
                      "none of the %" PRIu64 " samples is in %s (build-id %s)%s%s",
                      collection->samples + tally_total(collection->others), options->binary,
                      build_id_hex(&collection->id).text, *others ? ": " : "", others);
}

static void report_drops(const ProfileUsage *usage)
{
    double total = (double)usage->range_ns + (double)usage->point_ns;
    for (ProfileDrop drop = 0; drop < PROFILE_DROP_KINDS; drop++)
        total += (double)usage->dropped_ns[drop];
    for (ProfileDrop drop = 0; drop < PROFILE_DROP_KINDS; drop++) {
        double percent = 100 * (double)usage->dropped_ns[drop] / MAX(total, 1);
        if (percent >= 1)
            log_message("left out %.0f%% of the binary's execution, %s", percent, profile_drop_reason(drop));
    }
}

static bool fit(Profile **profile, const char *newer_build, GError **error)
{
    g_autoptr(SymIndex) index = local_index_open(newer_build, NULL, error);
    if (!index || !sym_check_for_profiles(sym_index_info(index), error))
        return false;
    ProfileFlavor own = profile_flavor(*profile), other = profile_flavor_of_build(sym_index_info(index));
    if (!profile_flavor_equal(own, other))
        return error_fail(error, ANNEAL_ERROR_INVALID, "build it with the same compiler and flags",
                          "%s is a build for %s, and the samples are for %s", newer_build,
                          profile_flavor_name(other).text, profile_flavor_name(own).text);
    g_autoptr(Profile) old = *profile;
    *profile = profile_fit(old, index);
    log_message("%.0f%% of the profile matched %s; after moving its lines, %.0f%% does",
                100 * profile_match(old, index), newer_build, 100 * profile_match(*profile, index));
    return true;
}

static GBytes *make_output(const ConvertOptions *options, const ProfileFormat *format, Counts *counts,
                           const SymIndex *index, GError **error)
{
    if (format->from_counts && options->newer_build) {
        error_set(error, ANNEAL_ERROR_USAGE, "leave out --fit-to", "the format %s fits only the sampled build",
                  format->name);
        return NULL;
    }
    g_autoptr(Progress) progress = progress_begin("making the profile");
    if (format->from_counts)
        return profile_format_write_counts(format, counts, index, error);
    ProfileUsage usage = {0};
    g_autoptr(Profile) profile = profile_format_is_order(format) ? profile_build_symbols(counts, index, error)
                                                                 : profile_build(counts, index, &usage, error);
    if (!profile) {
        g_prefix_error(error, "%s: ", options->binary);
        return NULL;
    }
    report_drops(&usage);
    if (options->newer_build && !fit(&profile, options->newer_build, error))
        return NULL;
    g_autoptr(Profile) trimmed = options->trim ? profile_trim(profile) : NULL;
    return profile_format_write(format, trimmed ? trimmed : profile, error);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return a && stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool check_output_is_no_input(const ConvertOptions *options, GError **error)
{
    bool clashes = is_same_file(options->binary, options->output) || is_same_file(options->debug, options->output) ||
                   is_same_file(options->newer_build, options->output);
    for (guint i = 0; i < options->inputs->len; i++)
        clashes |= is_same_file(options->inputs->pdata[i], options->output);
    return !clashes || error_fail(error, ANNEAL_ERROR_USAGE, "give -o another name",
                                  "writing %s would destroy one of the inputs", options->output);
}

static bool write_output(const char *path, GBytes *bytes, GError **error)
{
    gsize size = 0;
    const void *data = g_bytes_get_data(bytes, &size);
    return strcmp(path, "-") == 0 ? files_write(STDOUT_FILENO, data, size, "standard output", error)
                                  : files_replace(path, data, size, error);
}

static void report(const ConvertOptions *options, const ProfileFormat *format, const Collection *collection)
{
    uint64_t others = tally_total(collection->others);
    g_autofree char *where = recording_describe_tally(collection->others);
    if (others)
        log_message("left out %" PRIu64 " samples: %s", others, where);
    if (collection->samples)
        log_message("wrote %s (%s) from %" PRIu64 " samples, %" PRIu64 " of them with branch records", options->output,
                    format->name, collection->samples, collection->traced);
}

typedef struct {
    const ConvertOptions *options;
    GError *error;
} IndexJob;

static void *open_index(void *data)
{
    IndexJob *job = data;
    return local_index_open(job->options->binary, job->options->debug, &job->error);
}

/* A binary that is met for the first time is indexed while the inputs are read. */
static SymIndex *read_and_index(const ConvertOptions *options, Collection *collection, GError **error)
{
    g_autoptr(ElfImage) image = elf_image_from_path(options->binary, error);
    if (!image)
        return NULL;
    collection->id = image->id;
    IndexJob job = {options, NULL};
    GThread *indexer = g_thread_new("index", open_index, &job);
    bool is_read = read_inputs(options, collection, error);
    g_autoptr(SymIndex) index = g_thread_join(indexer);
    if (job.error)
        g_propagate_error(is_read ? error : NULL, job.error);
    return is_read ? g_steal_pointer(&index) : NULL;
}

bool cmd_convert(int argc, char **argv, GError **error)
{
    g_autoptr(ConvertOptions) options = convert_options_parse(argc, argv, error);
    if (!options || !check_output_is_no_input(options, error))
        return false;
    g_autoptr(Counts) counts = counts_new();
    g_autoptr(GArray) others = tally_new();
    Collection collection = {.counts = counts, .others = others};
    g_autoptr(SymIndex) index = read_and_index(options, &collection, error);
    if (!index)
        return false;
    ProfileFlavor flavor = profile_flavor_of_build(sym_index_info(index));
    const ProfileFormat *format = options->format ? options->format : profile_format_for(flavor);
    g_autoptr(GBytes) output = make_output(options, format, counts, index, error);
    if (!output || !write_output(options->output, output, error))
        return false;
    report(options, format, &collection);
    return true;
}
