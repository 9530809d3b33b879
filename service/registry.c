#include "service/registry.h"

#include <string.h>

#include "base/spelling.h"
#include "pgo/format.h"
#include "service/access.h"
#include "service/fetch.h"
#include "service/indexing.h"
#include "service/stacks/selection.h"
#include "service/state.h"
#include "service/status.h"
#include "service/workers.h"
#include "storage/audit.h"
#include "storage/upstreams.h"

enum {
    LABEL_MAX_BYTES = 256,
    MIN_DIGEST_DIGITS = 8,
    FETCH_PATIENCE_S = 5,
    MAX_EXCLUSIONS = 1000,
    MAX_NAMES = 100000,
    MAX_BUILDS = 100000
};

bool registry_check_name(const char *text, GError **error)
{
    size_t length = strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._+@-");
    if (length && length <= NAME_MAX_BYTES && !text[length] && !strchr(".-", text[0]))
        return true;
    return error_fail(error, ANNEAL_ERROR_USAGE, "use up to 200 letters, digits and . _ + @ -, such as search-backend",
                      "'%.250s' cannot be a name", text);
}

bool registry_check_label(const char *what, const char *text, GError **error)
{
    return !text || (strlen(text) <= LABEL_MAX_BYTES && g_utf8_validate(text, -1, NULL)) ||
           error_fail(error, ANNEAL_ERROR_USAGE, NULL, "a %s is at most %d bytes of UTF-8", what, LABEL_MAX_BYTES);
}

bool registry_find_name(Service *service, const Caller *caller, const char *text, Name *name, GError **error)
{
    if (!registry_check_name(text, error) || !names_find(service->db, text, caller_scope(caller), name, error))
        return false;
    if (name->id)
        return true;
    g_auto(GStrv) names = names_list(service->db, caller_scope(caller), error);
    if (!names)
        return false;
    g_autofree char *how = g_strdup_printf("register a build with `anneal register %s BINARY`", text);
    g_autofree char *remedy = spelling_suggest(text, (const char *const *)names, how);
    return error_fail(error, ANNEAL_ERROR_NOT_FOUND, remedy, "nothing is registered as '%s'", text);
}

/* Takes details. */
static bool commit(Db *transaction, const Caller *caller, const char *action, const Name *name, json_t *details,
                   GError **error)
{
    return audit_commit(transaction, caller, (AuditEntry){action, name->owner, name->text, details}, error);
}

static bool add_name(Db *db, const Caller *caller, Name *name, GError **error)
{
    int64_t count;
    g_autoptr(Db) transaction = db_begin(db, error);
    if (!transaction || !names_count(transaction, caller->owner, &count, error))
        return false;
    if (count >= MAX_NAMES)
        return error_fail(error, ANNEAL_ERROR_TOO_LARGE, "keep a program's releases under one name",
                          "this owner has %d names", MAX_NAMES);
    name->owner = caller->owner;
    return names_add(transaction, name, error) &&
           (!name->id || commit(transaction, caller, "claim", name, NULL, error));
}

bool registry_claim_name(Service *service, const Caller *caller, const char *text, Name *name, GError **error)
{
    if (!registry_check_name(text, error) || !names_find(service->db, text, caller_scope(caller), name, error))
        return false;
    if (!name->id && (!add_name(service->db, caller, name, error) ||
                      !names_find(service->db, text, caller_scope(caller), name, error)))
        return false;
    return name->id ||
           error_fail(error, ANNEAL_ERROR_DENIED, "choose another name", "'%s' belongs to another owner", text);
}

static bool is_digest(const char *text, size_t min_digits)
{
    size_t digits = strspn(text, "0123456789abcdef");
    return !text[digits] && digits >= min_digits && digits < DIGEST_TEXT;
}

bool registry_find_version(Service *service, const Name *name, const char *digest, VersionFile *file, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(digest ? digest : "", -1);
    if (!is_digest(lower, MIN_DIGEST_DIGITS))
        return error_fail(error, ANNEAL_ERROR_USAGE,
                          "give at least the first 8 hex digits of a digest from `anneal versions`",
                          "'%.80s' is not a version", lower);
    return versions_find_file(service->db, name, lower, file, error);
}

bool registry_unpack(const json_t *request, GError **error, const char *format, ...)
{
    json_error_t problem;
    va_list args;
    va_start(args, format);
    int result = json_vunpack_ex((json_t *)request, &problem, JSON_STRICT, format, args);
    va_end(args);
    return result == 0 ||
           error_fail(error, ANNEAL_ERROR_USAGE, "docs/http.md describes it", "the request is wrong: %s", problem.text);
}

/* What `anneal pull --allow-missing` writes when there is no profile, or the empty file that stood there before. */
static bool is_neutral(const char *digest)
{
    g_autofree char *of_nothing = g_compute_checksum_for_string(G_CHECKSUM_SHA256, "", 0);
    bool found = g_ascii_strcasecmp(digest, of_nothing) == 0;
    for (const ProfileFormat *format = profile_formats(); format->name && !found; format++) {
        g_autoptr(GBytes) neutral = profile_format_neutral(format);
        g_autofree char *own = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, neutral);
        found = g_ascii_strcasecmp(digest, own) == 0;
    }
    return found;
}

/* A whole digest is taken as it is: the build may have used a profile that this server did not make. */
static bool resolve_profile(Service *service, const Name *name, Registration *registration, VersionFile *file,
                            GError **error)
{
    if (!registration->profile)
        return true;
    if (g_ascii_strcasecmp(registration->profile, PROFILE_NONE) == 0 || is_neutral(registration->profile)) {
        registration->profile = PROFILE_NONE;
        return true;
    }
    if (is_digest(registration->profile, DIGEST_TEXT - 1))
        return true;
    if (!registry_find_version(service, name, registration->profile, file, error))
        return false;
    registration->profile = file->digest;
    return true;
}

static bool add_build(Db *db, const Caller *caller, const Name *name, const Registration *build, bool has_new_files,
                      GError **error)
{
    int64_t count;
    g_autoptr(Db) transaction = db_begin(db, error);
    if (!transaction || !names_register(transaction, name, build, error) ||
        !names_count_builds(transaction, name, &count, error))
        return false;
    if (count > MAX_BUILDS)
        return error_fail(error, ANNEAL_ERROR_TOO_LARGE, "`anneal unregister` old ones", "%s has %d builds", name->text,
                          MAX_BUILDS);
    return commit(transaction, caller, "register", name,
                  json_pack("{s:s, s:s*, s:s*, s:s*, s:b, s:b}", "build_id", build->build_id, "release", build->release,
                            "revision", build->revision, "profile", build->profile, "public", build->is_public,
                            "files_stored", has_new_files),
                  error);
}

json_t *registry_register(Service *service, const Caller *caller, const char *name_text, const char *build_id,
                          const json_t *request, GError **error)
{
    BuildId id;
    Registration registration = {0};
    json_t *files = NULL;
    int is_public = 0;
    if (!build_id_parse(&id, build_id, error) ||
        !registry_unpack(request, error, "{s?s, s?s, s?s, s?b, s?o}", "release", &registration.release, "revision",
                         &registration.revision, "profile", &registration.profile, "public", &is_public, "files",
                         &files) ||
        !registry_check_label("release", registration.release, error) ||
        !registry_check_label("revision", registration.revision, error))
        return NULL;
    const BuildIdHex hex = build_id_hex(&id);
    registration.build_id = hex.text;
    registration.is_public = is_public;

    Name name;
    VersionFile profile;
    bool stored = false;
    if (!registry_claim_name(service, caller, name_text, &name, error) ||
        !access_check_claim(service, caller, hex.text, files != NULL, error) ||
        !resolve_profile(service, &name, &registration, &profile, error) ||
        (files && !indexing_await(service, hex.text, name.owner, files, &stored, error)) ||
        !add_build(service->db, caller, &name, &registration, stored, error) ||
        !upstreams_forget_misses(service->db, hex.text, error) ||
        !fetch_and_wait(service, hex.text, name.owner, FETCH_PATIENCE_S, error))
        return NULL;
    recent_clear(service->pulls);
    workers_wake(service);

    json_t *reply = status_of_build(service, hex.text, name.owner, error);
    json_object_set_new(reply, "name", json_string(name.text));
    json_object_set_new(reply, "files_stored", json_boolean(stored));
    return reply;
}

json_t *registry_unregister(Service *service, const Caller *caller, const Name *name, const char *build_id,
                            GError **error)
{
    BuildId id = {0};
    int64_t removed;
    if (build_id && !build_id_parse(&id, build_id, error))
        return NULL;
    const BuildIdHex hex = build_id_hex(&id);
    g_autoptr(Db) transaction = db_begin(service->db, error);
    if (!transaction || !names_unregister(transaction, name, build_id ? hex.text : NULL, &removed, error))
        return NULL;
    if (!removed) {
        g_autofree char *remedy = g_strdup_printf("`anneal status %s` lists its builds", name->text);
        error_set(error, ANNEAL_ERROR_NOT_FOUND, remedy, "%s has no build%s%s", name->text, build_id ? " " : "",
                  hex.text);
        return NULL;
    }
    if (!commit(transaction, caller, "unregister", name,
                json_pack("{s:s*, s:I}", "build_id", build_id ? hex.text : NULL, "builds", (json_int_t)removed), error))
        return NULL;
    recent_clear(service->pulls);
    workers_wake(service);
    return json_pack("{s:I}", "unregistered", (json_int_t)removed);
}

static bool set_time(json_t *exclusion, const char *key, const char *text, GError **error)
{
    int64_t seconds;
    return !text || (selection_parse_time(text, &seconds, error) &&
                     json_object_set_new(exclusion, key, json_integer(seconds)) == 0);
}

static json_t *parse_exclusion(const json_t *request, GError **error)
{
    const char *build_id = NULL, *host = NULL, *since = NULL, *until = NULL, *note = NULL;
    BuildId id = {0};
    if (!registry_unpack(request, error, "{s?s, s?s, s?s, s?s, s?s}", "build_id", &build_id, "host", &host, "since",
                         &since, "until", &until, "note", &note) ||
        (build_id && !build_id_parse(&id, build_id, error)) || !registry_check_label("host", host, error) ||
        !registry_check_label("note", note, error))
        return NULL;
    const BuildIdHex hex = build_id_hex(&id);
    g_autoptr(json_t) exclusion =
        json_pack("{s:s*, s:s*, s:s*}", "build_id", build_id ? hex.text : NULL, "host", host, "note", note);
    if (!set_time(exclusion, "since", since, error) || !set_time(exclusion, "until", until, error))
        return NULL;
    if (!build_id && !host && !since && !until)
        error_set(error, ANNEAL_ERROR_USAGE, "give a build-id, a host or a period", "that would exclude everything");
    else if (until && json_int(exclusion, "since") >= json_int(exclusion, "until"))
        error_set(error, ANNEAL_ERROR_USAGE, "give an earlier start or a later end",
                  "the period ends before it begins");
    else
        return g_steal_pointer(&exclusion);
    return NULL;
}

json_t *registry_exclude(Service *service, const Caller *caller, const Name *name, const json_t *request,
                         GError **error)
{
    g_autoptr(json_t) exclusion = parse_exclusion(request, error);
    g_autoptr(json_t) earlier = exclusion ? names_exclusions(service->db, name, error) : NULL;
    int64_t id;
    if (json_array_size(earlier) >= MAX_EXCLUSIONS) {
        error_set(error, ANNEAL_ERROR_TOO_LARGE, "undo those that have aged out", "%s has %d exclusions", name->text,
                  MAX_EXCLUSIONS);
        return NULL;
    }
    g_autoptr(Db) transaction = earlier ? db_begin(service->db, error) : NULL;
    if (!transaction || !names_add_exclusion(transaction, name, exclusion, &id, error))
        return NULL;
    json_object_set_new(exclusion, "id", json_integer(id));
    if (!commit(transaction, caller, "exclude", name, json_incref(exclusion), error))
        return NULL;
    workers_wake(service);
    return g_steal_pointer(&exclusion);
}

json_t *registry_undo_exclusion(Service *service, const Caller *caller, const Name *name, const char *id,
                                GError **error)
{
    gint64 number;
    int64_t removed = 0;
    g_autoptr(Db) transaction = db_begin(service->db, error);
    if (!transaction || (g_ascii_string_to_signed(id, 10, 1, G_MAXINT64, &number, NULL) &&
                         !names_remove_exclusion(transaction, name, number, &removed, error)))
        return NULL;
    if (!removed) {
        g_autofree char *remedy = g_strdup_printf("`anneal status %s` lists them", name->text);
        error_set(error, ANNEAL_ERROR_NOT_FOUND, remedy, "%s has no exclusion %s", name->text, id);
        return NULL;
    }
    if (!commit(transaction, caller, "unexclude", name, json_pack("{s:I}", "id", (json_int_t)number), error))
        return NULL;
    workers_wake(service);
    return json_object();
}

json_t *registry_pin(Service *service, const Caller *caller, const Name *name, const json_t *request, GError **error)
{
    const char *digest;
    VersionFile file = {0};
    if (!registry_unpack(request, error, "{s:s}", "version", &digest) ||
        !registry_find_version(service, name, digest, &file, error))
        return NULL;
    g_autoptr(Db) transaction = db_begin(service->db, error);
    if (!transaction || !versions_pin(transaction, name, file.digest, error) ||
        !commit(transaction, caller, "pin", name, json_pack("{s:s}", "version", file.digest), error))
        return NULL;
    recent_clear(service->pulls);
    return json_pack("{s:s}", "version", file.digest);
}

json_t *registry_unpin(Service *service, const Caller *caller, const Name *name, GError **error)
{
    int64_t lines;
    g_autoptr(Db) transaction = db_begin(service->db, error);
    if (!transaction || !versions_unpin(transaction, name, &lines, error) ||
        (lines && !commit(transaction, caller, "unpin", name, NULL, error)))
        return NULL;
    recent_clear(service->pulls);
    return json_pack("{s:I}", "unpinned", (json_int_t)lines);
}
