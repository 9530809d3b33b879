#include "symbolizer/intervals.h"

#include "base/bisect.h"

GArray *intervals_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Interval));
}

void intervals_add(GArray *intervals, Interval interval)
{
    if (interval.begin < interval.end)
        g_array_append_val(intervals, interval);
}

static int compare_begins(gconstpointer a, gconstpointer b)
{
    const Interval *left = a, *right = b;
    return (left->begin > right->begin) - (left->begin < right->begin);
}

/* A binary heap with the lowest rank first. */
typedef struct {
    const Interval **items;
    size_t count;
} Heap;

static void heap_push(Heap *heap, const Interval *item)
{
    size_t at = heap->count++;
    for (; at > 0 && item->rank < heap->items[(at - 1) / 2]->rank; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = item;
}

static void heap_pop(Heap *heap)
{
    const Interval *item = heap->items[--heap->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        if (child + 1 < heap->count && heap->items[child + 1]->rank < heap->items[child]->rank)
            child++;
        if (item->rank <= heap->items[child]->rank)
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = item;
}

static bool is_flat(const GArray *intervals)
{
    for (guint i = 1; i < intervals->len; i++) {
        if (intervals_at(intervals, i)->begin < intervals_at(intervals, i - 1)->end)
            return false;
    }
    return true;
}

void intervals_flatten(GArray *intervals)
{
    if (is_flat(intervals))
        return;
    g_array_sort(intervals, compare_begins);
    size_t count = 0, next = 0;
    g_autofree Interval *sorted = g_array_steal(intervals, &count);
    g_autofree const Interval **items = g_new(const Interval *, count);
    Heap open = {.items = items};
    const Interval *last_winner = NULL;

    for (uint64_t at = 0; next < count || open.count > 0;) {
        if (open.count == 0)
            at = sorted[next].begin;
        for (; next < count && sorted[next].begin == at; next++)
            heap_push(&open, &sorted[next]);

        const Interval *winner = open.items[0];
        Interval part = *winner;
        part.begin = at;
        part.end = at = next < count ? MIN(winner->end, sorted[next].begin) : winner->end;
        if (winner == last_winner)
            intervals_at(intervals, intervals->len - 1)->end = part.end;
        else
            g_array_append_val(intervals, part);
        last_winner = winner;
        while (open.count > 0 && open.items[0]->end <= at)
            heap_pop(&open);
    }
}

const Interval *intervals_find(const GArray *flat, uint64_t address)
{
    guint ended = BISECT(Interval, flat, end, address);
    return ended < flat->len && intervals_at(flat, ended)->begin <= address ? intervals_at(flat, ended) : NULL;
}
