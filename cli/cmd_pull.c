#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/lock_file.h"
#include "cli/remote.h"
#include "cli/report.h"
#include "pgo/format.h"

typedef struct {
    char *output, *format, *version, *lock, *release, *build_id, *arch, *probes;
    char **select;
    gboolean fresh, update_lock, allow_missing;
    HttpClientOptions server;
} Options;

typedef struct {
    Options options;
    const char *name;
    const ProfileFormat *format;
    GString *narrowing; /* the query that --release and the like make, or "" */
    char *key;          /* in a lock file */
    GBytes *present;    /* what the output file holds now; may be NULL */
    char *present_digest;
} Pull;

static void pull_clear(Pull *pull)
{
    Options *options = &pull->options;
    char *texts[] = {options->output,   options->format, options->version, options->lock, options->release,
                     options->build_id, options->arch,   options->probes,  pull->key,     pull->present_digest};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_strfreev(options->select);
    http_client_options_clear(&options->server);
    g_string_free(pull->narrowing, TRUE);
    g_bytes_unref(pull->present);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pull, pull_clear)

static GBytes *read_file(const char *path)
{
    char *data;
    size_t size;
    bool found = g_file_test(path, G_FILE_TEST_IS_REGULAR) && g_file_get_contents(path, &data, &size, NULL);
    return found ? g_bytes_new_take(data, size) : NULL;
}

static bool is_stdout(const Pull *pull)
{
    return strcmp(pull->options.output, "-") == 0;
}

/* An unchanged file is left untouched, so that nothing is rebuilt for it. */
static bool write_output(const Pull *pull, GBytes *bytes, GError **error)
{
    size_t size;
    const void *data = g_bytes_get_data(bytes, &size);
    if (is_stdout(pull))
        return files_write(fileno(stdout), data, size, "the output", error);
    return (pull->present && g_bytes_equal(pull->present, bytes)) ||
           files_replace(pull->options.output, data, size, error);
}

/* Where the last good profile of this pull is kept, for a fresh checkout during an outage. */
static char *last_good_path(const Pull *pull, const HttpClient *client)
{
    g_autofree char *identity = g_strconcat(http_client_server(client), " ", pull->key, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
    return g_build_filename(g_get_user_cache_dir(), "anneal", "profiles", hash, NULL);
}

static void keep_last_good(const Pull *pull, const HttpClient *client, GBytes *bytes)
{
    g_autofree char *path = last_good_path(pull, client);
    g_autofree char *directory = g_path_get_dirname(path);
    g_autoptr(GBytes) kept = read_file(path);
    if ((!kept || !g_bytes_equal(kept, bytes)) && g_mkdir_with_parents(directory, 0700) == 0)
        files_replace(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL);
}

static bool stand_in(const Pull *pull, const HttpClient *client, const GError *cause, GError **error)
{
    g_autofree char *path = last_good_path(pull, client);
    g_autoptr(GBytes) kept = read_file(path);
    g_autoptr(GBytes) neutral = profile_format_neutral(pull->format);
    bool has_own = pull->present && g_bytes_get_size(pull->present) && !g_bytes_equal(pull->present, neutral);
    /* The remedy may point out a mistyped name, which would otherwise go without a profile for good. */
    const char *remedy = error_remedy(cause);
    log_message("warning: %s; building with %s%s%s", cause->message,
                has_own || kept ? "the last good profile" : "no profile", remedy ? "; " : "", remedy ? remedy : "");
    return has_own || write_output(pull, kept ? kept : neutral, error);
}

/* version is NULL for the latest. Returns the profile, checked against the server's digest. */
static GBytes *download(const Pull *pull, HttpClient *client, const char *version, GError **error)
{
    bool fresh = pull->options.fresh;
    g_autoptr(GString) path = remote_path("/v1/profiles", pull->name,
                                          version ? version
                                          : fresh ? "fresh"
                                                  : "latest",
                                          NULL);
    if (!version)
        g_string_append(path, pull->narrowing->str);
    /* A digest alone names a file in any format. */
    http_query_add(path, "format", version && !pull->options.format ? NULL : pull->format->name);
    const HttpRequest request = {.method = fresh ? "POST" : NULL,
                                 .path = path->str,
                                 .if_none_match = fresh ? NULL : pull->present_digest,
                                 .patience_s = pull->options.allow_missing && !fresh ? 0 : REMOTE_LONG_PATIENCE_S};
    g_autoptr(GBytes) body = remote_fetch(client, &request, "the profile", error);
    if (!body)
        return NULL;
    GBytes *bytes = http_client_status(client) == 304 && pull->present ? pull->present : body;
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
    const char *tag = http_client_header(client, "ETag");
    if (!tag || !strstr(tag, digest)) {
        error_set(error, ANNEAL_ERROR_UNAVAILABLE, "try again, and check any proxy before the server",
                  "the profile from %s does not match its digest", http_client_server(client));
        return NULL;
    }
    return g_bytes_ref(bytes);
}

static void say_what_came(const Pull *pull, const HttpClient *client, const char *digest)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s version %.*s", pull->name, SHORT_DIGEST, digest);
    static const char *const facts[][3] = {{"Anneal-Format", ", as ", ""},
                                           {"Anneal-Flavor", ", for ", ""},
                                           {"Anneal-Build-Id", " build ", ""},
                                           {"Anneal-Samples", ", from ", " samples"}};
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        const char *value = http_client_header(client, facts[i][0]);
        if (value)
            g_string_append_printf(text, "%s%s%s", facts[i][1], value, facts[i][2]);
    }
    const char *ready = http_client_header(client, "Anneal-Ready-Percent");
    if (ready && strcmp(ready, "100") != 0)
        g_string_append_printf(text, " (%s%% of what makes it ready)", ready);
    log_message("%s%s%s", text->str, http_client_header(client, "Anneal-Pinned") ? "; pinned" : "",
                g_strcmp0(digest, pull->present_digest) == 0 ? "; unchanged" : "");
}

/* locked is the digest that the lock file demands, or NULL. */
static bool fetch(const Pull *pull, const char *locked, GError **error)
{
    const Options *options = &pull->options;
    const char *version = locked ? locked : options->version;
    g_autoptr(HttpClient) client = http_client_new(&options->server, error);
    if (!client)
        return false;
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) bytes = download(pull, client, version, &cause);
    if (!bytes && options->allow_missing && !version &&
        (g_error_matches(cause, ANNEAL_ERROR, ANNEAL_ERROR_NOT_FOUND) ||
         g_error_matches(cause, ANNEAL_ERROR, ANNEAL_ERROR_UNAVAILABLE)))
        return stand_in(pull, client, cause, error);
    if (!bytes) {
        g_propagate_prefixed_error(error, g_steal_pointer(&cause), "%s",
                                   locked ? "cannot get the locked profile: " : "");
        return false;
    }
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
    const char *format = http_client_header(client, "Anneal-Format");
    if ((locked && strcmp(digest, locked) != 0) ||
        (options->lock && g_strcmp0(format, pull->format->name) != 0 && !locked))
        return error_fail(error, ANNEAL_ERROR_CONFLICT, "pass the right --format, or --update-lock",
                          "version %.*s is not a %s file", SHORT_DIGEST, version ? version : digest,
                          pull->format->name);
    if (!write_output(pull, bytes, error) ||
        (options->lock && !locked && !lock_file_set(options->lock, pull->key, digest, error)))
        return false;
    if (!version)
        keep_last_good(pull, client, bytes);
    say_what_came(pull, client, digest);
    return true;
}

static bool run(Pull *pull, GError **error)
{
    const Options *options = &pull->options;
    pull->present = is_stdout(pull) ? NULL : read_file(options->output);
    pull->present_digest = pull->present ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, pull->present) : NULL;
    g_autofree char *locked = NULL;
    if (options->lock && !options->update_lock && !lock_file_find(options->lock, pull->key, &locked, error))
        return false;
    if (locked && (options->fresh || options->version))
        return error_fail(error, ANNEAL_ERROR_CONFLICT, "add --update-lock to move it",
                          "%s already holds a version of %s", options->lock, pull->name);
    return (locked && g_strcmp0(locked, pull->present_digest) == 0) || fetch(pull, locked, error);
}

static bool check_options(Pull *pull, GError **error)
{
    const Options *options = &pull->options;
    g_autofree char *select = options->select ? g_strjoinv(",", options->select) : NULL;
    http_query_add(pull->narrowing, "arch", options->arch);
    http_query_add(pull->narrowing, "build_id", options->build_id);
    http_query_add(pull->narrowing, "probes", options->probes);
    http_query_add(pull->narrowing, "release", options->release);
    http_query_add(pull->narrowing, "select", select);

    const char *problem = NULL;
    if (!pull->name)
        problem = "expected NAME or --build-id";
    else if (!options->output)
        problem = "expected -o FILE, or -o - for standard output";
    else if (options->version && (options->fresh || (pull->narrowing->len && !options->lock)))
        problem = "--version names one profile, so nothing else can choose it";
    else if (options->update_lock && !options->lock)
        problem = "--update-lock goes with --lock FILE";
    if (problem)
        return error_fail(error, ANNEAL_ERROR_USAGE, "see `anneal pull --help`", "%s", problem);

    pull->format = options->format ? profile_format_parse(options->format, error) : profile_formats();
    if (!pull->format)
        return false;
    pull->key =
        g_strjoin(" ", pull->name, pull->format->name, pull->narrowing->len ? pull->narrowing->str + 1 : NULL, NULL);
    return true;
}

static char *list_formats(void)
{
    GString *text = g_string_new("One of");
    for (const ProfileFormat *format = profile_formats(); format->name; format++)
        g_string_append_printf(text, " %s%s", format->name, format == profile_formats() ? " (the default)" : "");
    return g_string_free(text, FALSE);
}

bool cmd_pull(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {"NAME",
                                     "Fetches a profile for a build. A file that is already current is left untouched.",
                                     "anneal pull search-backend -o search.prof --allow-missing", 0, 1};
    g_auto(Pull) pull = {.narrowing = g_string_new(NULL)};
    Options *options = &pull.options;
    g_autofree char *formats = list_formats();
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &options->output, "Where to write it", "FILE"},
        {"format", 0, 0, G_OPTION_ARG_STRING, &options->format, formats, "FORMAT"},
        {"version", 0, 0, G_OPTION_ARG_STRING, &options->version, "This version, not the latest", "DIGEST"},
        {"fresh", 0, 0, G_OPTION_ARG_NONE, &options->fresh,
         "Make a version now from all that has arrived; moves no pin", NULL},
        {"lock", 0, 0, G_OPTION_ARG_FILENAME, &options->lock, "Pull the digest that this file records, or record it",
         "FILE"},
        {"update-lock", 0, 0, G_OPTION_ARG_NONE, &options->update_lock, "Record the digest even if there is one", NULL},
        {"allow-missing", 0, 0, G_OPTION_ARG_NONE, &options->allow_missing,
         "With no profile or no server, warn and use the last good profile or a neutral one", NULL},
        {"select", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->select,
         "Only these samples, by service, host, since, until or a label", "KEY=VALUE,..."},
        {"release", 0, 0, G_OPTION_ARG_STRING, &options->release, "Only the builds of this release", "LABEL"},
        {"build-id", 0, 0, G_OPTION_ARG_STRING, &options->build_id,
         "Only this build, which needs no NAME or registration", "ID"},
        {"arch", 0, 0, G_OPTION_ARG_STRING, &options->arch, "For this architecture (default: the newest build's)",
         "ARCH"},
        {"probes", 0, 0, G_OPTION_ARG_STRING, &options->probes,
         "For a build with or without clang's pseudo-probes (default: as the newest build)", "yes|no"},
        G_OPTION_ENTRY_NULL,
    };
    if (!options_parse(&help, entries, http_client_option_group(&options->server), &argc, &argv, error))
        return false;
    pull.name = argc > 1 ? argv[1] : options->build_id;
    return check_options(&pull, error) && run(&pull, error);
}
