#include "sampler/services.h"

#include <string.h>

#include "sampler/cgroup.h"

/* The kernel forgets a group first, so that no sample of it is on its way when we do. */
enum { WINDOWS_UNTIL_KERNEL_FORGETS = 2, WINDOWS_UNTIL_WE_FORGET = 3 };

typedef struct {
    uint64_t id;
    Service *service;
    unsigned quiet_windows;
} Group;

struct Services {
    const Settings *settings;
    Probe *probe;
    const Plan *plan;
    GHashTable *by_key; /* a name's length, the name and the cgroup, to Service */
    GHashTable *groups; /* id to Group */
};

static void service_free(gpointer data)
{
    Service *service = data;
    g_free(service->name);
    g_hash_table_unref(service->labels);
    window_free(service->window);
    stacks_free(service->stacks);
    g_free(service);
}

static void add_label(Service *service, const char *key, const char *value)
{
    char *valid = NULL;
    batch_set_text(&valid, value);
    g_hash_table_insert(service->labels, g_strdup(key), valid);
}

static Service *find_service(Services *services, const char *name, const char *cgroup)
{
    g_autofree char *key = g_strdup_printf("%zu %s%s", strlen(name), name, cgroup ? cgroup : "");
    Service *service = g_hash_table_lookup(services->by_key, key);
    if (service)
        return service;
    service = g_new0(Service, 1);
    batch_set_text(&service->name, name);
    service->labels = settings_labels(services->settings);
    g_autofree char *container = cgroup ? cgroup_container(cgroup) : NULL;
    if (cgroup)
        add_label(service, "cgroup", *cgroup ? cgroup : "/");
    if (container)
        add_label(service, "container", container);
    g_hash_table_insert(services->by_key, g_steal_pointer(&key), service);
    return service;
}

static Group *add_group(Services *services, uint64_t id, Service *service)
{
    Group *group = g_memdup2(&(Group){id, service, 0}, sizeof(Group));
    g_hash_table_replace(services->groups, &group->id, group);
    return group;
}

Services *services_new(const Settings *settings, Probe *probe)
{
    Services *services = g_new0(Services, 1);
    services->settings = settings;
    services->probe = probe;
    services->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, service_free);
    services->groups = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    if (!settings_whole_host(settings))
        add_group(services, 0, find_service(services, settings->service, NULL));
    return services;
}

void services_free(Services *services)
{
    if (!services)
        return;
    g_hash_table_unref(services->groups);
    g_hash_table_unref(services->by_key);
    g_free(services);
}

static void plan_group(G_GNUC_UNUSED gpointer id, gpointer value, gpointer data)
{
    const Services *services = data;
    const Group *group = value;
    group->service->plan = plan_for_service(services->plan, group->service->name, group->service->labels);
    probe_plan_group(services->probe, group->id, group->service->plan);
}

void services_follow_plan(Services *services, const Plan *plan)
{
    services->plan = plan;
    g_hash_table_foreach(services->groups, plan_group, services);
}

/* The kernel cuts a process's name short, so the file's is taken where that is the same name in full. */
static char *process_name(const GroupRecord *record)
{
    size_t length = strnlen(record->name, sizeof record->name);
    if (length == sizeof record->name - 1 && memcmp(record->name, record->program, length) == 0)
        return g_strndup(record->program, sizeof record->program);
    return length ? g_strndup(record->name, length) : g_strdup("kernel");
}

void services_add_group(Services *services, const GroupRecord *record)
{
    g_autofree char *cgroup = g_strndup(record->path + record->path_start, PATH_MAX_BYTES - record->path_start);
    g_autofree char *name =
        services->settings->service ? g_strdup(services->settings->service) : cgroup_service(cgroup);
    if (!name)
        name = process_name(record);
    plan_group(NULL, add_group(services, record->group, find_service(services, name, cgroup)), services);
}

Service *services_use(Services *services, uint64_t group)
{
    Group *found = g_hash_table_lookup(services->groups, &group);
    if (!found)
        return NULL;
    found->quiet_windows = 0;
    return found->service;
}

GList *services_list(const Services *services)
{
    return g_hash_table_get_values(services->by_key);
}

static gboolean is_unused(G_GNUC_UNUSED gpointer key, gpointer service, gpointer in_use)
{
    return !g_hash_table_contains(in_use, service);
}

void services_retire(Services *services)
{
    g_autoptr(GHashTable) in_use = g_hash_table_new(NULL, NULL);
    GHashTableIter iter;
    gpointer value;
    for (g_hash_table_iter_init(&iter, services->groups); g_hash_table_iter_next(&iter, NULL, &value);) {
        Group *group = value;
        group->quiet_windows += settings_whole_host(services->settings);
        if (group->quiet_windows == WINDOWS_UNTIL_KERNEL_FORGETS)
            probe_forget_group(services->probe, group->id);
        if (group->quiet_windows == WINDOWS_UNTIL_WE_FORGET)
            g_hash_table_iter_remove(&iter);
        else
            g_hash_table_add(in_use, group->service);
    }
    g_hash_table_foreach_remove(services->by_key, is_unused, in_use);
}
