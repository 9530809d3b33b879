#include "sampler/plan.h"

static uint64_t period_ns(unsigned frequency, unsigned throttle)
{
    return frequency ? UINT64_C(1000000000) / frequency * throttle : 0;
}

static void choose_rates(Plan *plan, const Probe *probe)
{
    for (guint i = 0; i < plan->orders->len; i++) {
        const Order *order = plan->orders->pdata[i];
        plan->stack_hz = MAX(plan->stack_hz, order->stacks ? order->frequency : 0);
        plan->branch_hz = MAX(plan->branch_hz, order->branches ? order->frequency : 0);
    }
    if (plan->stack_hz && plan->branch_hz && probe_source(probe) != SOURCE_HARDWARE)
        plan->stack_hz = plan->branch_hz = MAX(plan->stack_hz, plan->branch_hz);
}

static void start_clocks(const Plan *plan, Probe *probe, unsigned throttle)
{
    g_autoptr(GError) error = NULL;
    probe_start_clocks(probe, period_ns(plan->stack_hz, throttle), period_ns(plan->branch_hz, throttle), &error);
    for (guint i = 0; error && i < plan->orders->len; i++) {
        Order *order = plan->orders->pdata[i];
        if (order->stacks || order->branches)
            order_add_problem(order, "%s", error->message);
        order->stacks = order->branches = false;
    }
}

static void start_waits(Plan *plan, Probe *probe, unsigned throttle)
{
    for (guint i = 0; i < plan->orders->len; i++) {
        Order *order = plan->orders->pdata[i];
        g_autoptr(GError) error = NULL;
        if (order->off_cpu && !probe_time_waits(probe, throttle, &error)) {
            order_add_problem(order, "%s", error->message);
            order->off_cpu = false;
        }
        plan->times_waits |= order->off_cpu;
    }
    if (!plan->times_waits)
        probe_time_waits(probe, 0, NULL);
}

/* The slot of that counter, or with NULL a free one. SLOTS if there is none. */
static unsigned slot_of(const Plan *plan, const char *name)
{
    unsigned slot = SLOT_FIRST_COUNTER;
    while (slot < SLOTS && g_strcmp0(plan->events[slot], name) != 0)
        slot++;
    return slot;
}

static bool start_counter(Plan *plan, Probe *probe, const char *name, unsigned throttle, GError **error)
{
    if (slot_of(plan, name) < SLOTS)
        return true;
    unsigned slot = slot_of(plan, NULL), frequency = 0;
    if (slot == SLOTS)
        return error_fail(error, ANNEAL_ERROR_TOO_LARGE, NULL, "%s was left out: too many events are in use", name);
    for (guint i = 0; i < plan->orders->len; i++) {
        const Order *order = plan->orders->pdata[i];
        if (g_ptr_array_find_with_equal_func(order->counters, name, g_str_equal, NULL))
            frequency = MAX(frequency, order->frequency);
    }
    if (!probe_start_counter(probe, name, slot, MAX(frequency / throttle, 1), error))
        return false;
    plan->events[slot] = g_strdup(name);
    return true;
}

static void start_counters(Plan *plan, Probe *probe, Order *order, unsigned throttle)
{
    for (guint i = order->counters->len; i-- > 0;) {
        g_autoptr(GError) error = NULL;
        if (!start_counter(plan, probe, order->counters->pdata[i], throttle, &error)) {
            order_add_problem(order, "%s", error->message);
            g_ptr_array_remove_index(order->counters, i);
        }
    }
}

Plan *plan_new(Probe *probe, GPtrArray *orders, unsigned throttle)
{
    Plan *plan = g_new0(Plan, 1);
    plan->orders = g_ptr_array_ref(orders);
    plan->events[SLOT_CPU] = g_strdup(EVENT_CPU);
    plan->events[SLOT_OFF_CPU] = g_strdup(EVENT_OFF_CPU);
    for (guint i = 0; i < orders->len; i++)
        start_counters(plan, probe, orders->pdata[i], throttle);
    choose_rates(plan, probe);
    return plan;
}

void plan_start(Plan *plan, Probe *probe, unsigned throttle)
{
    start_clocks(plan, probe, throttle);
    start_waits(plan, probe, throttle);
}

void plan_free(Plan *plan)
{
    if (!plan)
        return;
    for (int slot = 0; slot < SLOTS; slot++)
        g_free(plan->events[slot]);
    g_ptr_array_unref(plan->orders);
    g_free(plan);
}

uint32_t plan_wants(const Plan *plan, const Order *order)
{
    uint32_t wants = order->stacks << SLOT_CPU | order->off_cpu << SLOT_OFF_CPU | (order->branches ? WANT_BRANCHES : 0);
    for (guint i = 0; i < order->counters->len; i++)
        wants |= 1U << slot_of(plan, order->counters->pdata[i]);
    return wants;
}

/* Jobs that choose runtimes overrule the orders that do not. */
static uint32_t runtimes_for_service(const Plan *plan, const char *name, GHashTable *labels)
{
    uint32_t usual = 0, chosen = 0;
    bool is_chosen = false;
    for (guint i = 0; i < plan->orders->len; i++) {
        const Order *order = plan->orders->pdata[i];
        if (name && !order_selects(order, name, labels))
            continue;
        *(order->chooses_runtimes ? &chosen : &usual) |= order->runtimes;
        is_chosen |= order->chooses_runtimes;
    }
    return name && is_chosen ? chosen : chosen | usual;
}

GroupPlan plan_for_service(const Plan *plan, const char *name, GHashTable *labels)
{
    uint32_t wants = runtimes_for_service(plan, name, labels) << WANT_FIRST_RUNTIME;
    unsigned stack_hz = 1, branch_hz = 1;
    for (guint i = 0; i < plan->orders->len; i++) {
        const Order *order = plan->orders->pdata[i];
        if (name && !order_selects(order, name, labels))
            continue;
        wants |= plan_wants(plan, order);
        stack_hz = MAX(stack_hz, order->stacks ? order->frequency : 0);
        branch_hz = MAX(branch_hz, order->branches ? order->frequency : 0);
    }
    return (GroupPlan){wants, plan->stack_hz / stack_hz, plan->branch_hz / branch_hz};
}
