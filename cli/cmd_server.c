#include <glib-unix.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/server_settings.h"

static gboolean on_signal(void *loop)
{
    g_main_loop_quit(loop);
    return G_SOURCE_CONTINUE;
}

static bool serve(const ServerSettings *settings, GError **error)
{
    g_autoptr(HttpListener) listener = http_listener_new(&settings->http, error);
    g_autoptr(Service) service = listener ? service_start(&settings->service, error) : NULL;
    g_autoptr(HttpServer) server = service ? http_server_start(service, listener, error) : NULL;
    if (!server)
        return false;
    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
    const guint handlers[] = {g_unix_signal_add(SIGINT, on_signal, loop), g_unix_signal_add(SIGTERM, on_signal, loop)};

    g_autofree char *absolute_path = g_canonicalize_filename(service_admin_token_path(service), NULL);
    g_autofree char *token_path = g_shell_quote(absolute_path);
    log_event(LOG_LEVEL_INFO, json_pack("{s:s, s:s}", "event", "ready", "url", listener->url),
              "ready; for clients: export ANNEAL_SERVER=%s ANNEAL_TOKEN=$(cat %s)", listener->url, token_path);
    puts(listener->url);
    fflush(stdout);
    if (g_getenv("NOTIFY_SOCKET"))
        g_spawn_command_line_sync("systemd-notify --ready", NULL, NULL, NULL, NULL);
    g_main_loop_run(loop);

    /* From here on a second signal ends the process at once, which loses nothing either. */
    g_source_remove(handlers[0]);
    g_source_remove(handlers[1]);
    return true;
}

/* Each batch takes and frees some megabytes. Given back to the kernel every time, they would cost more in page faults
 * than decoding does. */
static void reuse_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    mallopt(M_TOP_PAD, 16 << 20);
    mallopt(M_ARENA_MAX, 2 * (int)g_get_num_processors());
}

bool cmd_server(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {
        "", "Takes samples, keeps profiles current and serves them. Prints its URL once ready.",
        "anneal server --data /var/lib/anneal --debuginfod https://debuginfod.example.com", 0, 0};
    g_auto(ServerSettings) settings = {0};
    if (!server_settings_parse(&settings, &help, &argc, &argv, error))
        return false;

    signal(SIGPIPE, SIG_IGN);
    reuse_freed_memory();
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    return serve(&settings, error);
}
