#include "service/stacks/events.h"

#include <string.h>

json_t *events_of_stacks(const Stacks *stacks)
{
    g_autoptr(json_t) seen = json_object();
    for (guint i = 0; i < stacks->events->len; i++) {
        g_autofree char *event = g_ascii_strdown(((const EventStacks *)stacks->events->pdata[i])->event, -1);
        if (strlen(event) <= EVENT_MAX_BYTES)
            json_object_set_new(seen, event, json_true());
        if (strcmp(event, EVENT_OFF_CPU) == 0)
            json_object_set_new(seen, EVENT_WALL, json_true());
    }
    json_t *events = json_array();
    for (void *at = json_object_iter(seen); at; at = json_object_iter_next(seen, at))
        json_array_append_new(events, json_string(json_object_iter_key(at)));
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
