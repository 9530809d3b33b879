#include "service/stacks/events.h"

#include <string.h>

#include "service/stacks/tree.h"

static json_t *weight_of(const Stacks *stacks, const char *event)
{
    uint64_t weight = 0;
    for (guint i = 0; i < stacks->events->len; i++) {
        const EventStacks *recorded = stacks->events->pdata[i];
        guint count = event_includes(event, recorded) ? recorded->stacks->len : 0;
        for (guint j = 0; j < count; j++)
            weight_add(&weight, g_array_index(recorded->stacks, Stack, j).value);
    }
    return json_integer((json_int_t)weight);
}

json_t *events_of_stacks(const Stacks *stacks)
{
    json_t *events = json_object();
    for (guint i = 0; i < stacks->events->len; i++) {
        g_autofree char *event = g_ascii_strdown(((const EventStacks *)stacks->events->pdata[i])->event, -1);
        if (strlen(event) <= EVENT_MAX_BYTES)
            json_object_set_new(events, event, weight_of(stacks, event));
        if (strcmp(event, EVENT_OFF_CPU) == 0)
            json_object_set_new(events, EVENT_WALL, weight_of(stacks, EVENT_WALL));
    }
    return events;
}

bool event_includes(const char *event, const EventStacks *recorded)
{
    if (strcmp(event, EVENT_WALL) == 0)
        return strcmp(recorded->event, EVENT_CPU) == 0 || strcmp(recorded->event, EVENT_OFF_CPU) == 0;
    return g_ascii_strcasecmp(event, recorded->event) == 0;
}

bool event_is_time(const char *event)
{
    return g_strv_contains((const char *[]){EVENT_CPU, EVENT_OFF_CPU, EVENT_WALL, NULL}, event);
}
