#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/elf_image.h"
#include "base/log.h"
#include "base/progress.h"
#include "cli/binaries.h"
#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/report.h"
#include "storage/names.h"
#include "symbolizer/local_index.h"

typedef struct {
    HttpClient *client;
    json_t *details; /* what is said of every build */
    json_t *replies; /* NULL unless they are to be printed as JSON */
} Registrar;

static void note_sent(uint64_t sent, uint64_t total, void *progress)
{
    progress_advance(progress, sent, total);
}

static json_t *upload(HttpClient *client, const char *path, bool is_first, GError **error)
{
    g_autoptr(Progress) progress = progress_begin("sending %s", path);
    const HttpRequest request = {
        .method = "POST", .path = "/v1/uploads", .file = path, .progress = note_sent, .progress_data = progress};
    g_autoptr(json_t) reply = http_client_send_json(client, &request, error);
    if (!reply)
        return NULL;
    const char *role = binaries_role(path);
    if (!is_first && strcmp(role, "binary") == 0)
        role = "debug"; /* an unstripped copy */
    g_autofree char *name = g_filename_display_basename(path);
    json_t *file = json_pack("{s:s?, s:s, s:s}", "upload", json_text(reply, "upload"), "name", name, "role", role);
    g_autoptr(ElfImage) alt = strcmp(role, "alt") == 0 ? elf_image_from_path(path, NULL) : NULL;
    if (alt)
        json_object_set_new(file, "build_id", json_string(build_id_hex(&alt->id).text));
    return file;
}

static json_t *upload_all(HttpClient *client, const FoundBuild *build, GError **error)
{
    g_auto(GStrv) paths = local_index_find_files(build->binary ? build->binary : build->debug,
                                                 build->binary ? build->debug : NULL, error);
    if (!paths)
        return NULL;
    g_autoptr(json_t) files = json_array();
    for (char **path = paths; *path; path++)
        if (json_array_append_new(files, upload(client, *path, path == paths, error)) != 0)
            return NULL;
    return g_steal_pointer(&files);
}

/* Takes files, which may be NULL. A build that cannot give a profile stays registered, since its debug info may
 * still come; it is a failure if files were meant to supply that. */
static bool put_build(const Registrar *registrar, const char *name, const BuildId *id, json_t *files, GError **error)
{
    json_t *body = json_deep_copy(registrar->details);
    if (files)
        json_object_set_new(body, "files", files);
    const BuildIdHex hex = build_id_hex(id);
    g_autoptr(json_t) reply =
        remote_call(registrar->client, "PUT", remote_path("/v1/binaries", name, "builds", hex.text, NULL), body, error);
    if (!reply)
        return false;
    const char *flavor = json_text(reply, "flavor");
    if (registrar->replies)
        json_array_append(registrar->replies, reply);
    else
        report_line("%s %s %s", name, hex.text, flavor ? flavor : "(no usable debug info yet)");

    JSON_FOR_EACH (advice, json_object_get(reply, "advice")) {
        if (!flavor && files && !json_flag(reply, "is_fetching"))
            return error_fail(error, ANNEAL_ERROR_INVALID, json_text(advice, "remedy"), "%s",
                              json_text(advice, "cause"));
        g_autofree char *text = report_advice(advice);
        log_message("warning: %s", text);
    }
    return true;
}

static bool register_build(const Registrar *registrar, const FoundBuild *build, GError **error)
{
    json_t *files = upload_all(registrar->client, build, error);
    if (files && build->id_is_derived)
        log_message(
            "%s has no build-id of its own, so it is known by its content; debuginfod needs one (-Wl,--build-id)",
            build->binary ? build->binary : build->debug);
    return files && put_build(registrar, build->name, &build->id, files, error);
}

static bool register_all(const Registrar *registrar, const GPtrArray *builds, GError **error)
{
    unsigned failures = 0;
    for (guint i = 0; i < builds->len; i++) {
        const FoundBuild *build = builds->pdata[i];
        log_message("[%u/%u] %s", i + 1, builds->len, build->binary ? build->binary : build->debug);
        g_autoptr(GError) cause = NULL;
        if (register_build(registrar, build, &cause))
            continue;
        if (!g_error_matches(cause, ANNEAL_ERROR, ANNEAL_ERROR_INVALID) &&
            !g_error_matches(cause, ANNEAL_ERROR, ANNEAL_ERROR_TOO_LARGE)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
        error_report(cause);
        failures++;
    }
    return !failures || error_fail(error, ANNEAL_ERROR_INVALID, "see above", "%u of %u builds cannot get a profile",
                                   failures, builds->len);
}

static bool register_paths(const Registrar *registrar, const char *name, char **paths, const char *debug,
                           GError **error)
{
    g_autoptr(GPtrArray) builds = binaries_find(name, paths, error);
    if (!builds)
        return false;
    if (builds->len > 1)
        return debug ? error_fail(error, ANNEAL_ERROR_USAGE, "list debug files among the binaries",
                                  "--debug goes with one binary")
                     : register_all(registrar, builds, error);
    FoundBuild *build = builds->pdata[0];
    if (debug) {
        g_free(build->debug);
        build->debug = g_strdup(debug);
    }
    return register_build(registrar, build, error);
}

/* A file stands for its digest. */
static char *name_profile(const char *given)
{
    g_autoptr(GMappedFile) file = given ? g_mapped_file_new(given, FALSE, NULL) : NULL;
    g_autoptr(GBytes) bytes = file ? g_mapped_file_get_bytes(file) : NULL;
    return bytes ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes) : g_strdup(given);
}

bool cmd_register(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {
        "NAME [BINARY|DIRECTORY...]",
        "Adds builds to a name, sends their debug info, and checks that they can get a profile.\n"
        "Several different programs or libraries each get a name of their own, NAME.FILE.",
        "anneal register search-backend build/search --release 4.2 --profile search.prof", 1, G_MAXINT - 1};
    g_autofree char *debug = NULL, *build_id = NULL, *release = NULL, *revision = NULL, *profile = NULL;
    gboolean is_public = FALSE, as_json = FALSE, allow_outage = FALSE;
    const GOptionEntry entries[] = {
        {"debug", 0, 0, G_OPTION_ARG_FILENAME, &debug, "The binary's separate debug file", "FILE"},
        {"build-id", 0, 0, G_OPTION_ARG_STRING, &build_id, "Send no file; the debug info comes from debuginfod", "ID"},
        {"public", 0, 0, G_OPTION_ARG_NONE, &is_public, "Public debuginfod servers may be asked about it", NULL},
        {"release", 0, 0, G_OPTION_ARG_STRING, &release, "The release that it belongs to", "LABEL"},
        {"revision", 0, 0, G_OPTION_ARG_STRING, &revision, "The source revision that it was built from", "REV"},
        {"profile", 0, 0, G_OPTION_ARG_FILENAME, &profile, "The profile that it was built with, or none",
         "FILE_OR_VERSION"},
        {"allow-outage", 0, 0, G_OPTION_ARG_NONE, &allow_outage, "If the server is down, warn and succeed", NULL},
        OPTION_JSON(&as_json),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(HttpClient) client = remote_parse(&help, entries, &argc, &argv, error);
    if (!client)
        return false;
    if (strchr(argv[1], '/'))
        return error_fail(error, ANNEAL_ERROR_USAGE, "a name comes first, as in `anneal register search build/search`",
                          "'%s' cannot be a name", argv[1]);
    if ((argc > 2) == (build_id != NULL) || (build_id && debug))
        return error_fail(error, ANNEAL_ERROR_USAGE, "see `anneal register --help`",
                          "give either files or --build-id after the name");

    g_autofree char *version = name_profile(profile);
    if (version && g_ascii_strcasecmp(version, PROFILE_NONE) != 0 &&
        version[strspn(version, G_CSET_DIGITS "abcdefABCDEF")])
        return error_fail(error, ANNEAL_ERROR_INVALID, "check the path",
                          "--profile %s is neither a readable file nor a version", version);
    g_autoptr(json_t) details = json_pack("{s:s*, s:s*, s:s*, s:b}", "release", release, "revision", revision,
                                          "profile", version, "public", is_public);
    g_autoptr(json_t) replies = as_json ? json_array() : NULL;
    const Registrar registrar = {client, details, replies};
    BuildId id;
    bool ok = build_id ? build_id_parse(&id, build_id, error) && put_build(&registrar, argv[1], &id, NULL, error)
                       : register_paths(&registrar, argv[1], argv + 2, debug, error);
    if (replies)
        report_json(replies);
    if (!ok && allow_outage && g_error_matches(*error, ANNEAL_ERROR, ANNEAL_ERROR_UNAVAILABLE)) {
        log_message("warning: %s; register this build later, and its samples will be used then", (*error)->message);
        g_clear_error(error);
        return true;
    }
    return ok;
}
