/* `anneal token`: create, list and revoke. */
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/spelling.h"
#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/report.h"
#include "cli/settings.h"

#define EXAMPLE "anneal token create --role builder --owner search --label ci -o ci.token"

static bool save(const char *path, const char *token, GError **error)
{
    g_autofree char *line = g_strconcat(token, "\n", NULL);
    return g_file_set_contents_full(path, line, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, error);
}

static bool create(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {"", "Makes a token and prints it. The server keeps only its hash.", EXAMPLE, 0, 0};
    g_autofree char *role = NULL, *owner = NULL, *label = NULL, *lifetime = NULL, *output = NULL;
    gboolean as_json = FALSE;
    const GOptionEntry entries[] = {
        {"role", 0, 0, G_OPTION_ARG_STRING, &role,
         "sampler (uploads), builder (pulls), viewer (reads), owner (its own names) or admin", "ROLE"},
        {"owner", 0, 0, G_OPTION_ARG_STRING, &owner,
         "Whose names it sees; a new owner has no grants (default: default)", "NAME"},
        {"label", 0, 0, G_OPTION_ARG_STRING, &label, "What it is for, shown in lists and the audit trail", "TEXT"},
        {"expires", 0, 0, G_OPTION_ARG_STRING, &lifetime, "After this long, such as 90d (default: never)", "TIME"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write it to a new file that only you can read", "FILE"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print it with its number, as JSON", NULL},
        G_OPTION_ENTRY_NULL,
    };
    int64_t lifetime_s = 0;
    g_autoptr(HttpClient) client = remote_parse(&help, entries, &argc, &argv, error);
    if (!client || (lifetime && !settings_parse_time(lifetime, &lifetime_s, error)))
        return false;
    if (!role)
        return error_fail(error, ANNEAL_ERROR_USAGE, "pass --role sampler, builder, viewer, owner or admin",
                          "a token needs a role");
    if (lifetime && !lifetime_s)
        return error_fail(error, ANNEAL_ERROR_USAGE, "leave out --expires for one that lasts",
                          "the token would expire at once");
    if (output && g_file_test(output, G_FILE_TEST_EXISTS))
        return error_fail(error, ANNEAL_ERROR_CONFLICT, "remove it or choose another", "%s exists", output);
    json_t *body = json_pack("{s:s, s:s*, s:s*, s:I}", "role", role, "owner", owner, "label", label, "lifetime",
                             (json_int_t)lifetime_s);
    g_autoptr(json_t) token = remote_call(client, "POST", remote_path("/v1/tokens", NULL), body, error);
    if (!token)
        return false;
    log_message("token %" G_GINT64_FORMAT " has the role %s for the owner %s; the server cannot show it again",
                json_int(token, "id"), json_text(token, "role"), json_text(token, "owner"));
    if (output && !save(output, json_text(token, "token"), error))
        return false;
    if (output)
        json_object_del(token, "token");
    if (as_json)
        report_json(token);
    else if (!output)
        report_line("%s", json_text(token, "token"));
    return true;
}

static void print_tokens(const json_t *tokens)
{
    int width = report_widest(tokens, "owner", strlen("OWNER"));
    report_line("%6s  %-7s  %-*s  %-20s  %-28s  LABEL", "TOKEN", "ROLE", width, "OWNER", "CREATED", "STATE");
    JSON_FOR_EACH (token, tokens) {
        int64_t revoked = json_int(token, "revoked_at"), expires = json_int(token, "expires_at");
        const char *verb = revoked ? "revoked" : expires > time(NULL) ? "expires" : "expired";
        g_autofree char *state = revoked || expires
                                     ? g_strconcat(verb, " ", report_time(revoked ? revoked : expires).text, NULL)
                                     : g_strdup("active");
        report_line("%6" G_GINT64_FORMAT "  %-7s  %-*s  %-20s  %-28s  %s", json_int(token, "id"),
                    json_text(token, "role"), width, json_text(token, "owner"),
                    report_time(json_int(token, "created_at")).text, state, json_text(token, "label"));
    }
}

static bool list(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {"", "Lists the tokens, by their numbers.", "anneal token list", 0, 0};
    gboolean as_json = FALSE;
    const GOptionEntry entries[] = {OPTION_JSON(&as_json), G_OPTION_ENTRY_NULL};
    g_autoptr(HttpClient) client = remote_parse(&help, entries, &argc, &argv, error);
    g_autoptr(json_t) reply = client ? remote_call(client, "GET", remote_path("/v1/tokens", NULL), NULL, error) : NULL;
    if (reply && as_json)
        report_json(reply);
    else if (reply)
        print_tokens(json_object_get(reply, "tokens"));
    return reply != NULL;
}

static bool withdraw(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {"NUMBER", "Ends a token. Once this returns, no replica takes it.",
                                     "anneal token revoke 7", 1, 1};
    g_autoptr(HttpClient) client = remote_parse(&help, NULL, &argc, &argv, error);
    if (!client)
        return false;
    /* The token itself must not get into a URL. */
    if (!g_ascii_string_to_signed(argv[1], 10, 1, G_MAXINT32, NULL, NULL))
        return error_fail(error, ANNEAL_ERROR_USAGE, "`anneal token list` shows them, and /v1/whoami a token's own",
                          "a token is revoked by its number");
    g_autoptr(json_t) token = remote_call(client, "DELETE", remote_path("/v1/tokens", argv[1], NULL), NULL, error);
    if (token)
        log_message("token %s (%s of %s) is revoked", argv[1], json_text(token, "role"), json_text(token, "owner"));
    return token != NULL;
}

bool cmd_token(int argc, char **argv, GError **error)
{
    static const char *const verbs[] = {"create", "list", "revoke", NULL};
    static CommandFunc *const actions[] = {create, list, withdraw};
    for (size_t i = 0; argc > 1 && verbs[i]; i++) {
        if (strcmp(argv[1], verbs[i]) == 0) {
            g_autofree char *name = g_strconcat("anneal token ", verbs[i], NULL);
            g_set_prgname(name);
            return actions[i](argc - 1, argv + 1, error);
        }
    }
    static const CommandHelp help = {"create|list|revoke",
                                     "Manages tokens, which needs an admin's. Each of the three has its own --help.",
                                     EXAMPLE, 1, G_MAXINT};
    if ((argc == 1 || argv[1][0] == '-') && !options_parse(&help, NULL, NULL, &argc, &argv, error))
        return false;
    g_autofree char *remedy = spelling_suggest(argv[1], verbs, "choose create, list or revoke");
    return error_fail(error, ANNEAL_ERROR_USAGE, remedy, "there is no command 'token %s'", argv[1]);
}
