#include "service/pull.h"

#include <string.h>

#include "base/spelling.h"
#include "service/access.h"
#include "service/debug_store.h"
#include "service/draft.h"
#include "service/fetch.h"
#include "service/filter.h"
#include "service/ingest.h"
#include "service/publish.h"
#include "service/registry.h"
#include "service/state.h"

enum { FETCH_PATIENCE_S = 10 };

typedef struct {
    Service *service;
    const PullQuery *query;
    const ProfileFormat *format;
    Name name;
    json_t *selector;
    Pulled *pulled;
} Pull;

static json_t *selector_of(const PullQuery *query, GError **error)
{
    if (query->probes && strcmp(query->probes, "yes") != 0 && strcmp(query->probes, "no") != 0) {
        error_set(error, ANNEAL_ERROR_USAGE, NULL, "probes is yes or no, not '%.100s'", query->probes);
        return NULL;
    }
    BuildId id;
    g_autoptr(json_t) selector = selector_parse(query->select, error);
    if (!selector || (query->build_id && !build_id_parse(&id, query->build_id, error)) ||
        !registry_check_label("release", query->release, error))
        return NULL;
    if (query->build_id)
        json_object_set_new(selector, "build_id", json_string(build_id_hex(&id).text));
    if (query->release)
        json_object_set_new(selector, "release", json_string(query->release));
    return g_steal_pointer(&selector);
}

static bool has_arch(const Build *build, const char *arch)
{
    if (!arch || !build->flavor)
        return true;
    const char *spelled = g_ascii_strcasecmp(arch, "amd64") == 0   ? "x86_64"
                          : g_ascii_strcasecmp(arch, "arm64") == 0 ? "aarch64"
                                                                   : arch;
    return g_ascii_strncasecmp(build->flavor, spelled, strlen(spelled)) == 0 && build->flavor[strlen(spelled)] == '/';
}

/* clang cannot use a profile of pseudo-probes without them, nor one of lines with them. */
static bool has_probes_as_asked(const Build *build, const char *probes)
{
    return !probes || !build->flavor || g_str_has_suffix(build->flavor, "-probes") == (strcmp(probes, "yes") == 0);
}

typedef enum { FIT_NONE, FIT_USABLE, FIT_OWN } Fit;

/* How well a build suits the format: GCC 12's can feed gcc14, but GCC 14's own do it better. Sets *objection, unless
 * it is set, if there is no fit. */
static bool check_fit(const Pull *pull, const Build *build, Fit *fit, GError **objection, GError **error)
{
    g_autoptr(HeldIndex) held = NULL;
    if (!debug_store_open(pull->service, build->build_id, pull->name.owner, &held, error))
        return false;
    if (!held)
        return true;
    ProfileFlavor flavor = profile_flavor_of_build(sym_index_info(held->index));
    if (profile_format_accepts(pull->format, flavor, *objection ? NULL : objection))
        *fit = pull->format->schemes == 1u << SCHEME_GCC && profile_format_for(flavor) != pull->format ? FIT_USABLE
                                                                                                       : FIT_OWN;
    return true;
}

/* Names the nearest of the name's releases, if the one asked for is what leaves no build. */
static char *remedy_for_no_build(const Pull *pull, const GArray *builds)
{
    const char *name = pull->name.text, *wanted = builds->len ? NULL : pull->query->release;
    g_autoptr(GArray) all = wanted ? names_builds(pull->service->db, &pull->name, NULL, NULL, NULL) : NULL;
    g_autoptr(GPtrArray) releases = g_ptr_array_new();
    for (guint i = 0; all && i < all->len; i++)
        if (g_array_index(all, Build, i).release)
            g_ptr_array_add(releases, g_array_index(all, Build, i).release);
    g_ptr_array_add(releases, NULL);
    g_autofree char *otherwise =
        g_strdup_printf("add one with `anneal register %s BINARY`; `anneal status %s` lists the others", name, name);
    return spelling_suggest(wanted ? wanted : "", (const char *const *)releases->pdata, otherwise);
}

static bool explain_no_build(const Pull *pull, const GArray *builds, const GError *objection, GError **error)
{
    const char *name = pull->name.text;
    const Build *newest = builds->len ? &g_array_index(builds, Build, 0) : NULL;
    g_autoptr(GError) cause = NULL;
    if (newest && !newest->flavor)
        fetch_explain(pull->service, newest->build_id, pull->name.owner, &cause);
    objection = cause ? cause : objection;
    if (objection)
        return error_fail(error, ANNEAL_ERROR_NOT_FOUND, error_remedy(objection), "%s has no %s profile: %s", name,
                          pull->format->name, objection->message);
    const char *probes = builds->len ? pull->query->probes : NULL;
    const char *narrowed = builds->len ? pull->query->arch : pull->query->release;
    g_autofree char *remedy = remedy_for_no_build(pull, builds);
    return error_fail(error, ANNEAL_ERROR_NOT_FOUND, remedy, "%s has no build%s%s%s", name, narrowed ? " for " : "",
                      narrowed ? narrowed : "",
                      !probes          ? ""
                      : *probes == 'y' ? " with pseudo-probes"
                                       : " without pseudo-probes");
}

/* Sets the flavor and build of the result from the newest compatible build. */
static bool choose_line(Pull *pull, GError **error)
{
    g_autoptr(GArray) builds = draft_builds(pull->service, &pull->name, pull->selector, error);
    g_autoptr(GHashTable) tried = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GError) objection = NULL;
    if (!builds)
        return false;
    bool is_exact = pull->format->from_counts;
    const Build *chosen = NULL;
    Fit best = FIT_NONE;
    for (guint i = 0; i < builds->len && best != FIT_OWN; i++) {
        const Build *build = &g_array_index(builds, Build, i);
        Fit fit = is_exact ? FIT_OWN : FIT_NONE;
        if (!has_arch(build, pull->query->arch) || !has_probes_as_asked(build, pull->query->probes))
            continue;
        if (!is_exact && build->flavor && g_hash_table_add(tried, build->flavor) &&
            !check_fit(pull, build, &fit, &objection, error))
            return false;
        chosen = fit > best ? build : chosen;
        best = MAX(best, fit);
    }
    if (!chosen)
        return explain_no_build(pull, builds, objection, error);

    g_strlcpy(pull->pulled->flavor, is_exact ? pull->format->name : chosen->flavor, sizeof pull->pulled->flavor);
    g_strlcpy(pull->pulled->build.text, chosen->build_id, sizeof pull->pulled->build.text);
    if (is_exact) {
        json_object_del(pull->selector, "release");
        json_object_set_new(pull->selector, "build_id", json_string(chosen->build_id));
    }
    return true;
}

/* Gives debuginfod a moment to supply the newest build, when the answer depends on it. */
static bool await_debug_info(const Pull *pull, GError **error)
{
    g_autoptr(GArray) builds = draft_builds(pull->service, &pull->name, pull->selector, error);
    if (!builds)
        return false;
    bool has_other = false;
    for (guint i = 1; i < builds->len; i++)
        has_other |= g_array_index(builds, Build, i).flavor != NULL;
    if (builds->len == 0 || g_array_index(builds, Build, 0).flavor || (has_other && !pull->query->fresh))
        return true;
    return fetch_and_wait(pull->service, g_array_index(builds, Build, 0).build_id, pull->name.owner,
                          pull->format->from_counts ? 0 : FETCH_PATIENCE_S, error);
}

static Line *line_with_version(const Pull *pull, GError **error)
{
    Service *service = pull->service;
    const char *flavor = pull->pulled->flavor;
    g_autofree char *selector = selector_text(pull->selector);
    g_autoptr(Line) line = NULL;
    if (!lines_find(service->db, &pull->name, flavor, selector, &line, error) ||
        (line && !lines_note_pull(service->db, line, error)))
        return NULL;
    if (line && line->latest && !line->was_idle && !pull->query->fresh)
        return g_steal_pointer(&line);

    g_autoptr(GError) cause = NULL;
    bool published = ingest_catch_up(service, &cause) &&
                     publish_line(service, &pull->name, flavor, selector, pull->query->fresh, &cause);
    if (!published && (pull->query->fresh || !line || !line->latest)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    return lines_ensure(service->db, &pull->name, flavor, selector, error);
}

static bool serve_line(const Pull *pull, GError **error)
{
    g_autoptr(Line) line = line_with_version(pull, error);
    if (!line)
        return false;
    Pulled *pulled = pull->pulled;
    pulled->is_pinned = line->pinned && !pull->query->fresh;
    Version version;
    if (!versions_get(pull->service->db, pulled->is_pinned ? line->pinned : line->latest, &version, error))
        return false;
    pulled->samples = version.samples;
    pulled->readiness = draft_readiness(version.samples, version.traced);
    return publish_file(pull->service, version.id, pull->format, &pulled->file, error);
}

/* A sampled build that nobody registered still needs a name to keep its versions under. */
static bool find_name(Pull *pull, const Caller *caller, GError **error)
{
    Service *service = pull->service;
    const char *build_id = json_text(pull->selector, "build_id");
    if (!build_id)
        return registry_find_name(service, caller, pull->query->name, &pull->name, error);
    if (!access_check_build(service, caller, build_id, error))
        return false;
    g_autoptr(GArray) builds =
        ingest_catch_up(service, error) ? names_builds(service->db, &(Name){0}, build_id, NULL, error) : NULL;
    if (!builds)
        return false;
    if (!g_array_index(builds, Build, 0).last_hour)
        return error_fail(error, ANNEAL_ERROR_NOT_FOUND, "`anneal status` shows which builds were sampled",
                          "no samples of build %s have arrived", build_id);
    return registry_claim_name(service, caller, pull->query->name, &pull->name, error);
}

static bool look_up(Service *service, const Caller *caller, const PullQuery *query, Pulled *pulled, GError **error)
{
    *pulled = (Pulled){0};
    Pull pull = {.service = service, .query = query, .pulled = pulled};
    pull.format = query->format ? profile_format_parse(query->format, error) : profile_formats();
    g_autoptr(json_t) selector = pull.format ? selector_of(query, error) : NULL;
    pull.selector = selector;
    return selector && find_name(&pull, caller, error) && await_debug_info(&pull, error) && choose_line(&pull, error) &&
           serve_line(&pull, error);
}

static char *cache_key(const Caller *caller, const PullQuery *query)
{
    const char *fields[] = {query->name, query->format, query->release, query->build_id,
                            query->arch, query->select, query->probes};
    GString *key = g_string_new(NULL);
    g_string_append_printf(key, "%d", caller_scope(caller));
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (fields[i])
            g_string_append_printf(key, " %zu:%zu:%s", i, strlen(fields[i]), fields[i]);
    return g_string_free(key, FALSE);
}

/* Looking up takes a dozen queries, and finding that nothing has changed takes one. */
static bool look_up_if_changed(Service *service, const Caller *caller, const PullQuery *query, const char *key,
                               Pulled *pulled, GError **error)
{
    if (query->build_id || !g_utf8_validate(query->name, -1, NULL))
        return look_up(service, caller, query, pulled, error);
    int64_t state;
    if (!lines_state(service->db, query->name, &state, error))
        return false;
    g_autofree char *lasting_key = g_strdup_printf("%" G_GINT64_FORMAT " %s", state, key);
    RecentTicket ticket;
    if (recent_get(service->pulls_by_state, lasting_key, pulled, sizeof *pulled, &ticket))
        return true;
    int64_t state_after;
    if (!look_up(service, caller, query, pulled, error) || !lines_state(service->db, query->name, &state_after, error))
        return false;
    /* A state can come back, as when a pin is undone. */
    if (state_after == state)
        recent_put(service->pulls_by_state, lasting_key, pulled, sizeof *pulled, ticket);
    return true;
}

bool pull_latest(Service *service, const Caller *caller, const PullQuery *query, Pulled *pulled, GError **error)
{
    if (query->fresh) {
        bool is_found = look_up(service, caller, query, pulled, error);
        recent_clear(service->pulls);
        return is_found;
    }
    g_autofree char *key = cache_key(caller, query);
    RecentTicket ticket;
    if (recent_get(service->pulls, key, pulled, sizeof *pulled, &ticket))
        return true;
    if (!look_up_if_changed(service, caller, query, key, pulled, error))
        return false;
    recent_put(service->pulls, key, pulled, sizeof *pulled, ticket);
    return true;
}

bool pull_version(Service *service, const Caller *caller, const char *name_text, const char *digest,
                  const char *format_name, Pulled *pulled, GError **error)
{
    *pulled = (Pulled){0};
    Name name;
    if (!registry_find_name(service, caller, name_text, &name, error) ||
        !registry_find_version(service, &name, digest, &pulled->file, error))
        return false;
    if (!format_name)
        return true;
    const ProfileFormat *format = profile_format_parse(format_name, error);
    return format && publish_file(service, pulled->file.version, format, &pulled->file, error);
}
