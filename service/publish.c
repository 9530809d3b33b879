#include "service/publish.h"

#include <string.h>

#include "pgo/compare.h"
#include "service/draft.h"
#include "service/state.h"
#include "storage/garbage.h"
#include "storage/jobs.h"

enum {
    YOUNG_INTERVAL_S = 45, /* between versions until one is ready */
    YOUNG_GROWTH = 4,      /* until then, this many times the samples is reason enough */
};

typedef struct {
    Service *service;
    const Name *name;
    const char *flavor, *selector;
    bool fresh;
    bool is_background; /* nobody waits for it, and each roll-up asks for another */
} Publication;

static char *key_of(const char *digest)
{
    return g_strdup_printf("profiles/%.2s/%s", digest, digest);
}

static void digest_of(GBytes *bytes, char digest[DIGEST_TEXT])
{
    g_autofree char *hex = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
    g_strlcpy(digest, hex, DIGEST_TEXT);
}

static bool store(Service *service, GBytes *bytes, char digest[DIGEST_TEXT], GError **error)
{
    digest_of(bytes, digest);
    g_autofree char *key = key_of(digest);
    return garbage_spare(service->db, key, error) && blobs_put(service->blobs, key, bytes, BLOB_DURABLE, error);
}

/* Damage is the only failure that is ANNEAL_ERROR_FAILED. As "not found" it would pass for "no profile yet". */
static GBytes *read_stored(Service *service, const char *digest, GError **error)
{
    g_autofree char *key = key_of(digest);
    g_autoptr(GError) cause = NULL;
    GBytes *bytes = blobs_map(service->blobs, key, &cause);
    if (g_error_matches(cause, ANNEAL_ERROR, ANNEAL_ERROR_NOT_FOUND))
        error_set(error, ANNEAL_ERROR_FAILED,
                  "restore that blob from a backup, or make a new version with `anneal pull --fresh`",
                  "the server's copy of %s is damaged or gone", key);
    else if (cause)
        error_set(error, ANNEAL_ERROR_UNAVAILABLE, error_remedy(cause), "%s", cause->message);
    return bytes;
}

static bool is_damage(const GError *error)
{
    return g_error_matches(error, ANNEAL_ERROR, ANNEAL_ERROR_FAILED);
}

Profile *publish_read_model(Service *service, const Version *version, GError **error)
{
    if (!version->model[0]) {
        error_set(error, ANNEAL_ERROR_NOT_FOUND, "choose a version that was made with debug info",
                  "version %.12s holds only addresses", version->digest);
        return NULL;
    }
    g_autoptr(GBytes) bytes = read_stored(service, version->model, error);
    return bytes ? profile_decode(bytes, error) : NULL;
}

/* If the model is damaged, the line's next refresh stores it again or replaces the version. */
static GBytes *write_version(Service *service, int64_t id, const ProfileFormat *format, GError **error)
{
    Version version;
    if (!versions_get(service->db, id, &version, error))
        return NULL;
    g_autoptr(GError) cause = NULL;
    g_autoptr(Profile) model = publish_read_model(service, &version, &cause);
    if (model)
        return profile_format_write(format, model, error);
    if (is_damage(cause))
        versions_note_damage(service->db, id, NULL);
    g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}

GBytes *publish_read(Service *service, const VersionFile *file, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) bytes = read_stored(service, file->digest, &cause);
    const ProfileFormat *format = is_damage(cause) ? profile_format_parse(file->format, NULL) : NULL;
    if (format && format->from_profile) {
        char digest[DIGEST_TEXT] = "";
        bytes = write_version(service, file->version, format, NULL);
        if (bytes)
            store(service, bytes, digest, NULL);
        /* Another release may write other bytes, which must not go out under this digest. */
        if (strcmp(digest, file->digest) != 0)
            g_clear_pointer(&bytes, g_bytes_unref);
    }
    if (!bytes)
        g_propagate_error(error, g_steal_pointer(&cause));
    return g_steal_pointer(&bytes);
}

bool publish_file(Service *service, int64_t id, const ProfileFormat *format, VersionFile *file, GError **error)
{
    if (!versions_file(service->db, id, format->name, file, error))
        return false;
    if (file->version)
        return true;
    if (!format->from_profile)
        return error_fail(error, ANNEAL_ERROR_NOT_FOUND, "pull it by --build-id", "%s files have versions of their own",
                          format->name);

    g_autoptr(GBytes) bytes = write_version(service, id, format, error);
    VersionFile made = {.version = id};
    g_strlcpy(made.format, format->name, sizeof made.format);
    /* Read back, since another server may have been first. */
    return bytes && store(service, bytes, made.digest, error) && versions_add_file(service->db, &made, error) &&
           versions_file(service->db, id, format->name, file, error);
}

static bool is_young(const Version *version)
{
    return draft_readiness(version->samples, version->traced) < 1;
}

/* The latest version's model, decoded on another thread while the draft is made. */
typedef struct {
    Service *service;
    const Version *version;
    GError *failure;
} ModelReader;

static void *read_model(void *data)
{
    ModelReader *reader = data;
    return publish_read_model(reader->service, reader->version, &reader->failure);
}

static Draft *draft_with_drift(const Publication *job, const json_t *selector, const GArray *builds, Version *latest,
                               double *drift, GError **error)
{
    ModelReader reader = {job->service, latest, NULL};
    GThread *thread = g_thread_new("model", read_model, &reader);
    Draft *draft = (job->is_background ? draft_make_from_roll_ups : draft_make)(job->service, job->name, job->flavor,
                                                                                selector, builds, error);
    g_autoptr(Profile) published = g_thread_join(thread);
    g_autoptr(GError) failure = reader.failure;
    /* A model that is lost calls for a new version. One that is only out of reach must not. */
    latest->is_damaged = is_damage(failure);
    if (draft && g_error_matches(failure, ANNEAL_ERROR, ANNEAL_ERROR_UNAVAILABLE)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        g_clear_pointer(&draft, draft_free);
    }
    *drift = !latest->id || !draft || !draft->profile ? 0 : published ? profile_drift(published, draft->profile) : 1;
    return draft;
}

/* NULL if the latest version still does. */
static const char *reason_to_publish(const Publication *job, const Version *latest, const Draft *draft, double drift)
{
    if (!latest->id)
        return "first";
    if (job->fresh)
        return "fresh";
    if (latest->is_damaged)
        return "repair";
    if (profile_drift_is_real(drift, (uint64_t)draft->used))
        return "drift";
    double readiness = draft_readiness(draft->used, draft->traced);
    if (is_young(latest) && readiness > 0 &&
        readiness >= MIN(1, YOUNG_GROWTH * draft_readiness(latest->samples, latest->traced)))
        return "more samples";
    return NULL;
}

/* Samples that do not suit the format, such as BOLT's with no branch records, mean that there is no profile. */
static GBytes *write_draft(const Draft *draft, const ProfileFormat *format, GError **error)
{
    g_autoptr(GError) cause = NULL;
    GBytes *file = draft->counts ? profile_format_write_counts(format, draft->counts,
                                                               draft->index ? draft->index->index : NULL, &cause)
                                 : profile_format_write(format, draft->profile, &cause);
    if (!file)
        error_set(error, ANNEAL_ERROR_NOT_FOUND, error_remedy(cause), "there is no %s profile: %s", format->name,
                  cause->message);
    return file;
}

/* Sets *overtaken if another server published first. */
static bool consider_draft(const Publication *job, const Line *line, const Version *latest, const Draft *draft,
                           double drift, bool *overtaken, GError **error)
{
    Service *service = job->service;
    const char *reason = reason_to_publish(job, latest, draft, drift);
    if (!reason)
        return true;
    const ProfileFormat *format =
        draft->counts ? draft_exact_format(job->flavor) : profile_format_for(profile_flavor(draft->profile));
    g_autoptr(GBytes) file = write_draft(draft, format, error);
    g_autoptr(GBytes) model = draft->profile ? profile_encode(draft->profile) : NULL;
    Version version = {.samples = draft->used, .traced = draft->traced};
    if (!file || !store(service, file, version.digest, error) ||
        (model && !store(service, model, version.model, error)))
        return false;
    if (strcmp(version.digest, latest->digest) == 0 &&
        (!latest->is_damaged || strcmp(version.model, latest->model) == 0))
        return true;
    if (!versions_add(service->db, line, &version, &(VersionOrigin){format->name, reason, drift, draft->builds}, error))
        return false;
    *overtaken = version.id == 0;
    recent_clear_own(service->pulls);
    return true;
}

/* Changes whenever a draft could. */
static char *digest_inputs(const Line *line, const GArray *builds)
{
    g_autoptr(GString) text = g_string_new(line ? line->corrected_at : "");
    for (guint i = 0; i < builds->len; i++) {
        const Build *build = &g_array_index(builds, Build, i);
        g_string_append_printf(text, " %s %s %" G_GINT64_FORMAT, build->build_id, build->flavor ? build->flavor : "",
                               build->samples);
    }
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, (gssize)text->len);
}

static int64_t seconds_until_due(const Publication *job, const Line *line, const Version *latest)
{
    if (job->fresh || !line || !latest->id || line->is_corrected)
        return 0;
    int64_t interval = job->service->config.publish_interval_s;
    return (is_young(latest) ? MIN(interval, YOUNG_INTERVAL_S) : interval) - latest->age_s;
}

static bool attempt(const Publication *job, bool *overtaken, GError **error)
{
    Db *db = job->service->db;
    g_autoptr(Line) line = NULL;
    Version latest = {0};
    if (!lines_find(db, job->name, job->flavor, job->selector, &line, error) ||
        (line && line->latest && !versions_get(db, line->latest, &latest, error)))
        return false;
    int64_t wait_s = seconds_until_due(job, line, &latest);
    if (wait_s > 0)
        return jobs_enqueue(db, JOBS_MAIN_QUEUE, JOB_REFRESH, job->name->text, wait_s, error);

    g_autoptr(json_t) selector = json_loads(job->selector, 0, NULL);
    g_autoptr(GArray) builds = draft_builds(job->service, job->name, selector, error);
    if (!builds)
        return false;
    g_autofree char *inputs = digest_inputs(line, builds);
    if (line && latest.id && !job->fresh && strcmp(inputs, line->considered) == 0)
        return true;
    double drift;
    g_autoptr(Draft) draft = draft_with_drift(job, selector, builds, &latest, &drift, error);
    if (!draft)
        return false;
    if (draft->problem) {
        g_propagate_error(error, g_steal_pointer(&draft->problem));
        return false;
    }
    if (!line)
        line = lines_ensure(db, job->name, job->flavor, job->selector, error);
    if (!line)
        return false;
    *overtaken = line->latest != latest.id;
    if (!*overtaken && !consider_draft(job, line, &latest, draft, drift, overtaken, error))
        return false;
    return *overtaken || draft->is_lagging || lines_note_considered(db, line, inputs, error);
}

static bool publish(const Publication *job, GError **error)
{
    guint hash = g_str_hash(job->name->text) + g_str_hash(job->selector);
    GMutex *lock = &job->service->publish_locks[hash % PUBLISH_LOCKS];
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(lock);
    for (bool overtaken = true; overtaken;) {
        overtaken = false;
        if (!attempt(job, &overtaken, error))
            return false;
    }
    return true;
}

bool publish_line(Service *service, const Name *name, const char *flavor, const char *selector, bool fresh,
                  GError **error)
{
    return publish(&(Publication){service, name, flavor, selector, .fresh = fresh}, error);
}

/* One line's failure must not hold up the others; the first is kept. Having no profile yet is no failure. */
static void refresh_line(Service *service, const Name *name, const char *flavor, const char *selector, GError **first)
{
    g_autoptr(GError) error = NULL;
    if (!publish(&(Publication){service, name, flavor, selector, .is_background = true}, &error) && !*first &&
        !g_error_matches(error, ANNEAL_ERROR, ANNEAL_ERROR_NOT_FOUND))
        *first = g_steal_pointer(&error);
}

bool publish_refresh(Service *service, const char *name_text, GError **error)
{
    Name name;
    if (!names_find(service->db, name_text, OWNER_ANY, &name, error))
        return false;
    g_autoptr(GArray) builds = names_builds(service->db, &name, NULL, NULL, error);
    g_autoptr(GPtrArray) lines = builds ? lines_active(service->db, &name, error) : NULL;
    if (!lines)
        return false;

    GError *first = NULL;
    g_autoptr(GHashTable) flavors = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < builds->len; i++) {
        char *flavor = g_array_index(builds, Build, i).flavor;
        if (flavor && g_hash_table_add(flavors, flavor))
            refresh_line(service, &name, flavor, "{}", &first);
    }
    for (guint i = 0; i < lines->len; i++) {
        const Line *line = lines->pdata[i];
        if (strcmp(line->selector, "{}") != 0)
            refresh_line(service, &name, line->flavor, line->selector, &first);
    }
    if (first)
        g_propagate_error(error, first);
    return !first;
}
