#include "symbolizer/debuginfod.h"

#include <curl/curl.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"

#define MAX_DOWNLOAD_BYTES "17179869184"
#define SILENCE_S 60
#define SAYS_FOUND "found"
#define SAYS_MISSING "missing"

enum { DEADLINE_S = 1800, CANCEL_POLL_MS = 100 };

static bool is_well_known(const char *host)
{
    static const char *const domains[] = {
        ".elfutils.org",   ".debian.net",    ".ubuntu.com",     ".fedoraproject.org", ".archlinux.org",
        ".centos.org",     ".opensuse.org",  ".altlinux.org",   ".alpinelinux.org",   ".voidlinux.org",
        ".sourceware.org", ".systemtap.org", ".artixlinux.org", ".cachyos.org",
    };
    g_autofree char *lower = g_ascii_strdown(host, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(domains); i++)
        if (g_str_has_suffix(lower, domains[i]))
            return true;
    return false;
}

Upstream *upstream_parse(const char *text, GError **error)
{
    static const char remedy[] = "write it like https://debuginfod.example.com[,public][,headers=FILE]";
    g_auto(GStrv) parts = g_strsplit(text, ",", -1);
    g_autoptr(GUri) uri = parts[0] ? g_uri_parse(parts[0], G_URI_FLAGS_NONE, NULL) : NULL;
    if (!uri || !g_uri_get_host(uri) ||
        !g_strv_contains((const char *[]){"http", "https", "file", NULL}, g_uri_get_scheme(uri))) {
        error_set(error, ANNEAL_ERROR_USAGE, remedy, "a debuginfod server's URL is not valid");
        return NULL;
    }
    g_autoptr(Upstream) upstream = g_new0(Upstream, 1);
    upstream->url = g_strdup(parts[0]);
    while (g_str_has_suffix(upstream->url, "/"))
        *strrchr(upstream->url, '/') = '\0';
    upstream->name = g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO);
    upstream->is_public = is_well_known(g_uri_get_host(uri));
    for (char **part = parts + 1; *part; part++) {
        if (strcmp(*part, "public") == 0) {
            upstream->is_public = true;
        } else if (g_str_has_prefix(*part, "headers=") && !upstream->headers_file) {
            upstream->headers_file = g_strdup(strchr(*part, '=') + 1);
        } else {
            error_set(error, ANNEAL_ERROR_USAGE, remedy, "'%s' is no option of a debuginfod server", *part);
            return NULL;
        }
    }
    if (!upstream->headers_file && !upstream->is_public)
        upstream->headers_file = g_strdup(g_getenv("DEBUGINFOD_HEADERS_FILE"));
    g_autofree char *headers = upstream->headers_file ? files_read_text(upstream->headers_file, error) : NULL;
    return headers || !upstream->headers_file ? g_steal_pointer(&upstream) : NULL;
}

void upstream_free(Upstream *upstream)
{
    if (!upstream)
        return;
    g_free(upstream->url);
    g_free(upstream->name);
    g_free(upstream->headers_file);
    g_free(upstream);
}

/* The child */

/* Both requests get their headers from here, since libdebuginfod's own reader drops lines as editors save them. */
static char **read_headers(const char *path)
{
    g_autofree char *text = *path ? files_read_text(path, NULL) : NULL;
    g_autoptr(GStrvBuilder) headers = g_strv_builder_new();
    g_auto(GStrv) lines = g_strsplit_set(text ? text : "", "\r\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) halves = g_strsplit(*line, ":", 2);
        if (g_strv_length(halves) < 2 || halves[0][0] == '#')
            continue;
        g_autofree char *header = g_strconcat(g_strstrip(halves[0]), ": ", g_strstrip(halves[1]), NULL);
        g_strv_builder_add(headers, header);
    }
    return g_strv_builder_end(headers);
}

static size_t refuse_body(char *data G_GNUC_UNUSED, size_t size G_GNUC_UNUSED, size_t count G_GNUC_UNUSED,
                          void *user G_GNUC_UNUSED)
{
    return 0;
}

/* libdebuginfod reports refusals, server errors and cut replies as ENOENT, so we ask for the status ourselves. */
static long ask_status(const char *build_id, const char *kind, char **headers)
{
    g_autofree char *url = g_strdup_printf("%s/buildid/%s/%s", g_getenv(DEBUGINFOD_URLS_ENV_VAR), build_id, kind);
    if (g_str_has_prefix(url, "file:"))
        return 404;
    struct curl_slist *list = NULL;
    for (char **header = headers; *header; header++)
        list = curl_slist_append(list, *header);
    long status = 0;
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, list);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)SILENCE_S);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, refuse_body);
    curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(curl);
    curl_slist_free_all(list);
    return status;
}

/* Returns 0 or a negative errno. */
static int find(const char *build_id, const char *kind, char **headers, const char *path)
{
    debuginfod_client *client = debuginfod_begin();
    if (!client)
        return -ENOMEM;
    for (char **header = headers; *header; header++)
        debuginfod_add_http_header(client, *header);
    g_autofree char *cached = NULL;
    g_auto(FileDescriptor) fd = (strcmp(kind, "executable") == 0
                                     ? debuginfod_find_executable
                                     : debuginfod_find_debuginfo)(client, (const unsigned char *)build_id, 0, &cached);
    debuginfod_end(client);
    return fd < 0 ? fd : rename(cached, path) == 0 ? 0 : -errno;
}

/* Arguments: build-id, kind, path, headers file. Prints one of the SAYS_ words, or what went wrong. */
bool debuginfod_child_main(int argc, char **argv, GError **error)
{
    if (argc != 5)
        return error_fail(error, ANNEAL_ERROR_USAGE, NULL, "only the server runs this command");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(DEADLINE_S);
    g_auto(GStrv) headers = read_headers(argv[4]);
    int result = find(argv[1], argv[2], headers, argv[3]);
    long status = result == -ENOENT ? ask_status(argv[1], argv[2], headers) : 0;
    if (result == 0)
        fputs(SAYS_FOUND, stdout);
    else if (status == 404 || status == 410)
        fputs(SAYS_MISSING, stdout);
    else if (status >= 300)
        printf("it answered with HTTP status %ld", status);
    else
        fputs(result == -ENOENT ? "the download failed midway" : g_strerror(-result), stdout);
    return true;
}

/* The parent */

static char **child_environment(const Upstream *upstream, const char *cache)
{
    char **environment = g_get_environ();
    environment = g_environ_setenv(environment, DEBUGINFOD_URLS_ENV_VAR, upstream->url, TRUE);
    environment = g_environ_setenv(environment, DEBUGINFOD_CACHE_PATH_ENV_VAR, cache, TRUE);
    environment = g_environ_setenv(environment, DEBUGINFOD_RETRY_LIMIT_ENV_VAR, "0", TRUE);
    environment = g_environ_setenv(environment, DEBUGINFOD_TIMEOUT_ENV_VAR, G_STRINGIFY(SILENCE_S), FALSE);
    environment = g_environ_setenv(environment, DEBUGINFOD_MAXSIZE_ENV_VAR, MAX_DOWNLOAD_BYTES, FALSE);
    return g_environ_unsetenv(environment, DEBUGINFOD_HEADERS_FILE_ENV_VAR);
}

/* The child says its few words in one write, as it exits. */
static void await_answer(GPid child, int output, const atomic_bool *cancelled, char *answer, size_t size)
{
    while (!*cancelled && poll(&(struct pollfd){.fd = output, .events = POLLIN}, 1, CANCEL_POLL_MS) <= 0)
        continue;
    ssize_t length = *cancelled ? 0 : read(output, answer, size - 1);
    answer[MAX(length, 0)] = '\0';
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

bool debuginfod_download(const Upstream *upstream, const char *build_id, const char *kind, const char *path,
                         const atomic_bool *cancelled, GError **error)
{
    /* A cache of its own for each download, so that libdebuginfod remembers no failure and hoards no file. */
    g_autofree char *cache = g_strconcat(path, ".cache", NULL);
    g_auto(GStrv) environment = child_environment(upstream, cache);
    const char *argv[] = {"/proc/self/exe",
                          DEBUGINFOD_CHILD_COMMAND,
                          build_id,
                          kind,
                          path,
                          upstream->headers_file ? upstream->headers_file : "",
                          NULL};
    g_auto(FileDescriptor) output = -1;
    GPid child;
    if (!g_spawn_async_with_pipes(NULL, (char **)argv, environment, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES,
                                  NULL, NULL, &child, NULL, &output, NULL, error))
        return false;
    char answer[256];
    await_answer(child, output, cancelled, answer, sizeof answer);
    files_remove_tree(cache);

    if (strcmp(answer, SAYS_FOUND) == 0)
        return true;
    if (strcmp(answer, SAYS_MISSING) == 0)
        return error_fail(error, ANNEAL_ERROR_NOT_FOUND, NULL, "%s does not have %s", upstream->name, build_id);
    return error_fail(error, ANNEAL_ERROR_UNAVAILABLE, NULL, "could not download from %s: %s", upstream->name,
                      *answer ? answer : "the download was cut short");
}
