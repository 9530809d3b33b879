#include "sampler/order.h"

#include <string.h>

#include "wire/heartbeat.h"
#include "wire/runtimes.h"

enum { MAX_PROBLEMS = 16 };

static Order *order_new(void)
{
    Order *order = g_new0(Order, 1);
    order->counters = g_ptr_array_new_with_free_func(g_free);
    order->problems = g_ptr_array_new_with_free_func(g_free);
    return order;
}

static void add_counter(Order *order, const char *name)
{
    if (order->counters->len == JOB_MAX_EVENTS)
        order_add_problem(order, "%s was left out: a job can have %d events", name, JOB_MAX_EVENTS);
    else if (!g_ptr_array_find_with_equal_func(order->counters, name, g_str_equal, NULL))
        g_ptr_array_add(order->counters, g_strdup(name));
}

Order *order_from_settings(const Settings *settings)
{
    Order *order = order_new();
    order->frequency = settings->frequency;
    order->branches = true;
    order->runtimes = settings->runtimes;
    order->off_cpu = settings->off_cpu;
    order->stacks = settings->stacks || settings->off_cpu || settings_whole_host(settings);
    for (char **name = settings->counters; name && *name; name++)
        add_counter(order, *name);
    return order;
}

static void add_profiler(Order *order, const char *name)
{
    if (strcmp(name, PROFILER_CPU) == 0)
        order->stacks = true;
    else if (strcmp(name, PROFILER_BRANCHES) == 0)
        order->branches = true;
    else if (strcmp(name, PROFILER_OFF_CPU) == 0)
        order->off_cpu = true;
    else
        order_add_problem(order, "this sampler has no profiler %s", name);
}

static void choose_runtimes(Order *order, const json_t *names, const Settings *settings)
{
    order->chooses_runtimes = json_array_size(names) > 0;
    order->runtimes = order->chooses_runtimes ? 0 : settings->runtimes;
    JSON_FOR_EACH (name, names) {
        g_autoptr(GError) error = NULL;
        if (!runtime_set_add(&order->runtimes, json_is_string(name) ? json_string_value(name) : "", &error))
            order_add_problem(order, "%s", error->message);
    }
    if (order->runtimes & ~settings->runtimes)
        order_add_problem(order, "this host allows only some of those runtimes (--runtimes)");
    order->runtimes &= settings->runtimes;
}

Order *order_from_job(json_t *job, const Settings *settings)
{
    Order *order = order_new();
    order->job = json_int(job, "id");
    order->selector = json_incref(job);
    int64_t asked = json_int(job, "frequency");
    order->frequency = MIN(asked > 0 ? asked : settings->frequency, settings->max_frequency);
    if (asked > settings->max_frequency)
        order_add_problem(order, "this host allows at most %d Hz (--max-frequency)", settings->max_frequency);
    json_t *profilers = json_object_get(job, "profilers"), *events = json_object_get(job, "events");
    order->stacks = json_array_size(profilers) + json_array_size(events) == 0;
    JSON_FOR_EACH (name, profilers) {
        add_profiler(order, json_is_string(name) ? json_string_value(name) : "");
    }
    choose_runtimes(order, json_object_get(job, "runtimes"), settings);
    JSON_FOR_EACH (name, events) {
        add_counter(order, json_is_string(name) ? json_string_value(name) : "");
    }
    return order;
}

void order_free(Order *order)
{
    if (!order)
        return;
    g_ptr_array_unref(order->counters);
    g_ptr_array_unref(order->problems);
    json_decref(order->selector);
    g_free(order);
}

bool order_selects(const Order *order, const char *service, GHashTable *labels)
{
    json_t *wanted = json_object_get(order->selector, "labels"), *value;
    const char *key;
    json_object_foreach(wanted, key, value)
    {
        if (g_strcmp0(g_hash_table_lookup(labels, key), json_string_value(value)) != 0)
            return false;
    }
    json_t *services = json_object_get(order->selector, "services");
    JSON_FOR_EACH (name, services) {
        if (g_strcmp0(service, json_string_value(name)) == 0)
            return true;
    }
    return json_array_size(services) == 0;
}

bool order_is_empty(const Order *order)
{
    return !order->stacks && !order->branches && !order->off_cpu && order->counters->len == 0;
}

void order_add_problem(Order *order, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (order->problems->len < MAX_PROBLEMS)
        g_ptr_array_add(order->problems, g_utf8_make_valid(text, -1));
}

void order_give_up(Order *order, const char *reason)
{
    order_add_problem(order, "%s", reason);
    order->stacks = order->branches = order->off_cpu = false;
    g_ptr_array_set_size(order->counters, 0);
}

json_t *order_problems(const Order *order)
{
    json_t *problems = json_array();
    for (guint i = 0; i < order->problems->len; i++)
        json_array_append_new(problems, json_string(order->problems->pdata[i]));
    return problems;
}
