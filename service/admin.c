#include "service/admin.h"

#include <string.h>

#include "base/files.h"
#include "base/spelling.h"
#include "service/registry.h"
#include "service/stacks/selection.h"
#include "service/state.h"
#include "storage/audit.h"
#include "storage/owners.h"
#include "storage/random_id.h"

enum {
    TOKEN_DIGITS = 48,
    MIN_TOKEN_LENGTH = 32,
    MAX_TOKENS_OF_A_ROLE = 100000,
    MAX_LIFETIME_S = 3650 * 86400,
    MAX_SERVICE_PATTERNS = 1000,
    DEFAULT_AUDIT_ENTRIES = 100,
    MAX_AUDIT_ENTRIES = 1000,
};

/* Tokens */

static char *new_secret(void)
{
    g_autofree char *digits = random_id(TOKEN_DIGITS);
    return g_strconcat("anneal_", digits, NULL);
}

/* Takes list, and returns its first item. */
static json_t *first_of(json_t *list)
{
    json_t *first = json_incref(json_array_get(list, 0));
    json_decref(list);
    return first;
}

static json_t *commit_token(Db *transaction, const Caller *caller, const char *action, int64_t id, int owner,
                            GError **error)
{
    g_autoptr(json_t) token = first_of(tokens_describe(transaction, id, error));
    if (!token)
        return NULL;
    g_autofree char *subject = g_strdup_printf("token %" G_GINT64_FORMAT, id);
    json_t *details = json_pack("{s:s, s:s}", "role", json_text(token, "role"), "label", json_text(token, "label"));
    return audit_commit(transaction, caller, (AuditEntry){action, owner, subject, details}, error)
               ? g_steal_pointer(&token)
               : NULL;
}

/* The file is written first, so that a crash cannot leave a token that nobody knows. */
static char *read_first_token(const char *path, GError **error)
{
    g_autofree char *secret = new_secret(), *line = g_strconcat(secret, "\n", NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS) &&
        !g_file_set_contents_full(path, line, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600,
                                  error))
        return NULL;
    g_autofree char *token = files_read_text(path, error);
    if (token && strlen(g_strstrip(token)) < MIN_TOKEN_LENGTH) {
        error_set(error, ANNEAL_ERROR_INVALID, "delete it, and the server will write a new one",
                  "%s holds fewer than %d characters", path, MIN_TOKEN_LENGTH);
        return NULL;
    }
    return g_steal_pointer(&token);
}

bool admin_ensure_first_token(Service *service, GError **error)
{
    const Caller holder = {OWNER_DEFAULT, .role = ROLE_ADMIN};
    g_autofree char *secret = read_first_token(service->admin_token_path, error);
    g_autoptr(Db) transaction = secret ? db_begin(service->db, error) : NULL;
    int64_t id;
    if (!transaction || !tokens_add(transaction, secret, holder, "admin.token", 0, &id, error))
        return false;
    g_autoptr(json_t) token = id ? commit_token(transaction, NULL, "create", id, holder.owner, error) : NULL;
    return !id || token;
}

typedef struct {
    Caller holder;
    const char *owner, *label;
    json_int_t lifetime_s;
} NewToken;

static bool parse_new_token(const json_t *request, NewToken *wanted, GError **error)
{
    const char *role;
    *wanted = (NewToken){.owner = "default", .label = ""};
    if (!registry_unpack(request, error, "{s:s, s?s, s?s, s?I}", "role", &role, "owner", &wanted->owner, "label",
                         &wanted->label, "lifetime", &wanted->lifetime_s) ||
        !role_parse(role, &wanted->holder.role, error) || !registry_check_name(wanted->owner, error) ||
        !registry_check_label("label", wanted->label, error))
        return false;
    if (wanted->lifetime_s < 0 || wanted->lifetime_s > MAX_LIFETIME_S)
        return error_fail(error, ANNEAL_ERROR_USAGE, "leave it out for one that does not expire",
                          "a token's lifetime is at most ten years");
    return !(wanted->holder.role & (ROLE_SAMPLER | ROLE_ADMIN)) || strcmp(wanted->owner, "default") == 0 ||
           error_fail(error, ANNEAL_ERROR_USAGE, "leave out --owner",
                      "a token of the role '%s' acts for all owners, and cannot be confined to one", role);
}

static bool place_token(Db *transaction, NewToken *wanted, GError **error)
{
    int64_t owner, count;
    if (!owners_ensure(transaction, wanted->owner, &owner, error) ||
        !tokens_count(transaction, wanted->holder.role, &count, error))
        return false;
    wanted->holder.owner = (int)owner;
    if (owner <= 0)
        return error_fail(error, ANNEAL_ERROR_USAGE, "choose another", "the owner's name '%s' is reserved",
                          wanted->owner);
    return count < MAX_TOKENS_OF_A_ROLE ||
           error_fail(error, ANNEAL_ERROR_TOO_LARGE, "revoke some, or let hosts share one", "%d tokens have that role",
                      MAX_TOKENS_OF_A_ROLE);
}

json_t *admin_create_token(Service *service, const Caller *caller, const json_t *request, GError **error)
{
    NewToken wanted;
    int64_t id;
    g_autofree char *secret = new_secret();
    g_autoptr(Db) transaction = parse_new_token(request, &wanted, error) ? db_begin(service->db, error) : NULL;
    if (!transaction || !place_token(transaction, &wanted, error) ||
        !tokens_add(transaction, secret, wanted.holder, wanted.label, wanted.lifetime_s, &id, error))
        return NULL;
    json_t *token = commit_token(transaction, caller, "create", id, wanted.holder.owner, error);
    json_object_set_new(token, "token", json_string(secret));
    return token;
}

json_t *admin_list_tokens(Service *service, GError **error)
{
    json_t *tokens = tokens_describe(service->db, 0, error);
    return tokens ? json_pack("{s:o}", "tokens", tokens) : NULL;
}

/* Makes a change that takes rights away hold everywhere. A private database has no other replica. */
static void await_replicas(Service *service)
{
    roster_distrust(service->roster);
    if (service->config.database)
        g_usleep(ROSTER_TRUST_US);
}

static json_t *revoke_token(Db *db, const Caller *caller, int64_t id, GError **error)
{
    int64_t owner, admins;
    g_autoptr(Db) transaction = db_begin(db, error);
    if (!transaction || !tokens_revoke(transaction, id, &owner, error) ||
        !tokens_count(transaction, ROLE_ADMIN, &admins, error))
        return NULL;
    if (!admins) {
        error_set(error, ANNEAL_ERROR_CONFLICT, "first make another with `anneal token create --role admin`",
                  "that is the last admin's token");
        return NULL;
    }
    if (owner)
        return commit_token(transaction, caller, "revoke", id, (int)owner, error);
    json_t *found = tokens_describe(transaction, id, error);
    if (found && !json_array_size(found))
        error_set(error, ANNEAL_ERROR_NOT_FOUND, "`anneal token list` shows them",
                  "there is no token %" G_GINT64_FORMAT, id);
    return first_of(found);
}

json_t *admin_revoke_token(Service *service, const Caller *caller, const char *id, GError **error)
{
    gint64 number;
    if (!g_ascii_string_to_signed(id, 10, 1, G_MAXINT32, &number, NULL)) {
        error_set(error, ANNEAL_ERROR_USAGE, "`anneal token list` shows them", "a token is revoked by its number");
        return NULL;
    }
    json_t *token = revoke_token(service->db, caller, number, error);
    if (token)
        await_replicas(service);
    return token;
}

/* Owners */

json_t *admin_list_owners(Service *service, GError **error)
{
    json_t *owners = owners_describe(service->db, OWNER_ANY, error);
    return owners ? json_pack("{s:o}", "owners", owners) : NULL;
}

static bool check_grants(const json_t *request, GError **error)
{
    json_t *services = NULL;
    int is_trusted;
    if (!registry_unpack(request, error, "{s?o, s?b}", "services", &services, "trusted", &is_trusted))
        return false;
    bool is_list = !services || (json_is_array(services) && json_array_size(services) <= MAX_SERVICE_PATTERNS);
    JSON_FOR_EACH (pattern, services) {
        is_list &= json_string_length(pattern) > 0;
        if (!registry_check_label("service", json_string_value(pattern), error))
            return false;
    }
    return is_list || error_fail(error, ANNEAL_ERROR_USAGE, "write them like [\"search\", \"index-*\"]",
                                 "services is a list of at most %d names or patterns", MAX_SERVICE_PATTERNS);
}

static bool find_owner(Db *db, const char *name, int64_t *id, GError **error)
{
    if (!registry_check_name(name, error) || !owners_find(db, name, id, error))
        return false;
    if (*id > 0)
        return true;
    g_autoptr(json_t) owners = owners_describe(db, OWNER_ANY, NULL);
    g_autofree const char **names = g_new0(const char *, json_array_size(owners) + 1);
    for (size_t i = 0; i < json_array_size(owners); i++)
        names[i] = json_text(json_array_get(owners, i), "name");
    g_autofree char *how = g_strdup_printf("`anneal token create --role owner --owner %s` makes it", name);
    g_autofree char *remedy = spelling_suggest(name, names, how);
    return error_fail(error, ANNEAL_ERROR_NOT_FOUND, remedy, "there is no owner '%s'", name);
}

static bool change_owner(Db *db, const Caller *caller, int owner, const char *name, const json_t *request,
                         GError **error)
{
    g_autofree char *subject = g_strconcat("owner ", name, NULL);
    g_autoptr(Db) transaction = db_begin(db, error);
    return transaction && owners_change(transaction, owner, request, error) &&
           audit_commit(transaction, caller, (AuditEntry){"grant", owner, subject, json_deep_copy(request)}, error);
}

json_t *admin_change_owner(Service *service, const Caller *caller, const char *name, const json_t *request,
                           GError **error)
{
    int64_t owner;
    if (!check_grants(request, error) || !find_owner(service->db, name, &owner, error))
        return NULL;
    if (json_object_size(request)) {
        if (!change_owner(service->db, caller, (int)owner, name, request, error))
            return NULL;
        await_replicas(service);
    }
    return first_of(owners_describe(service->db, (int)owner, error));
}

/* The audit trail */

json_t *admin_read_audit(Service *service, const Caller *caller, const AuditRequest *request, GError **error)
{
    AuditQuery query = {.subject = request->subject};
    gint64 limit = DEFAULT_AUDIT_ENTRIES;
    if (!registry_check_label("subject", request->subject, error) ||
        (request->since && !selection_parse_time(request->since, &query.since, error)))
        return NULL;
    if ((request->limit && !g_ascii_string_to_signed(request->limit, 10, 1, MAX_AUDIT_ENTRIES, &limit, NULL)) ||
        (request->before && !g_ascii_string_to_signed(request->before, 10, 1, G_MAXINT64, &query.before_id, NULL))) {
        error_set(error, ANNEAL_ERROR_USAGE, NULL, "limit is from 1 to %d, and before is an entry's id",
                  MAX_AUDIT_ENTRIES);
        return NULL;
    }
    json_t *entries = audit_read(service->db, caller_scope(caller), &query, limit, error);
    return entries ? json_pack("{s:o}", "entries", entries) : NULL;
}
