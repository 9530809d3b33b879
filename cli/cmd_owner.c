#include <string.h>

#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/report.h"

static void print_owners(const json_t *owners)
{
    int width = report_widest(owners, "name", strlen("OWNER"));
    report_line("%-*s  %6s  %6s  %-7s  SERVICES", width, "OWNER", "NAMES", "TOKENS", "TRUSTED");
    JSON_FOR_EACH (owner, owners) {
        g_autoptr(GString) services = g_string_new(NULL);
        report_join(services, json_object_get(owner, "services"));
        report_line("%-*s  %6" G_GINT64_FORMAT "  %6" G_GINT64_FORMAT "  %-7s  %s", width, json_text(owner, "name"),
                    json_int(owner, "names"), json_int(owner, "tokens"), json_flag(owner, "trusted") ? "yes" : "no",
                    services->len ? services->str : "none");
    }
}

bool cmd_owner(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {
        "[NAME]", "Lists the owners, or sets what one is granted. An owner begins with its first token.",
        "anneal owner search --service search --service 'index-*'", 0, 1};
    g_auto(GStrv) services = NULL;
    gboolean no_services = FALSE, trusted = FALSE, untrusted = FALSE, as_json = FALSE;
    const GOptionEntry entries[] = {
        {"service", 0, 0, G_OPTION_ARG_STRING_ARRAY, &services,
         "Whose stacks and jobs it sees, in place of those before; '*' is the whole fleet; may be repeated", "PATTERN"},
        {"no-services", 0, 0, G_OPTION_ARG_NONE, &no_services, "Take them all away", NULL},
        {"trusted", 0, 0, G_OPTION_ARG_NONE, &trusted,
         "It may take any build that nobody has registered, with its samples and its files in private debuginfod",
         NULL},
        {"untrusted", 0, 0, G_OPTION_ARG_NONE, &untrusted, "It may take only new builds that it uploads", NULL},
        OPTION_JSON(&as_json),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(HttpClient) client = remote_parse(&help, entries, &argc, &argv, error);
    if (!client)
        return false;
    g_autoptr(json_t) changes = json_object();
    if (services || no_services)
        json_object_set_new(changes, "services", json_array());
    for (char **service = services; service && *service; service++)
        json_array_append_new(json_object_get(changes, "services"), json_string(*service));
    if (trusted || untrusted)
        json_object_set_new(changes, "trusted", json_boolean(trusted));
    if ((services && no_services) || (trusted && untrusted))
        return error_fail(error, ANNEAL_ERROR_USAGE, "give one of them", "two options contradict each other");
    const char *name = argc > 1 ? argv[1] : NULL;
    if (!name && json_object_size(changes))
        return error_fail(error, ANNEAL_ERROR_USAGE, "`anneal owner` lists them", "expected an owner's NAME");

    g_autoptr(json_t) reply = remote_call(client, name ? "PUT" : "GET", remote_path("/v1/owners", name, NULL),
                                          name ? json_incref(changes) : NULL, error);
    if (!reply)
        return false;
    g_autoptr(json_t) owners = name ? json_pack("[O]", reply) : json_incref(json_object_get(reply, "owners"));
    if (as_json)
        report_json(reply);
    else
        print_owners(owners);
    return true;
}
