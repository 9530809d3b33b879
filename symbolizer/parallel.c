#include "symbolizer/parallel.h"

#include <glib.h>
#include <stdatomic.h>

typedef struct {
    ParallelJob *run;
    void *data;
    size_t count;
    atomic_size_t next_job;
    atomic_uint next_worker;
} Queue;

static void *work(void *data)
{
    Queue *queue = data;
    unsigned worker = queue->next_worker++;
    for (size_t job; (job = queue->next_job++) < queue->count;)
        queue->run(queue->data, job, worker);
    return NULL;
}

void parallel_run(size_t count, unsigned threads, ParallelJob *run, void *data)
{
    Queue queue = {.run = run, .data = data, .count = count};
    g_autoptr(GPtrArray) helpers = g_ptr_array_new();
    for (size_t i = 1; i < MIN(threads, count); i++) {
        GThread *helper = g_thread_try_new(NULL, work, &queue, NULL);
        if (helper)
            g_ptr_array_add(helpers, helper);
    }
    work(&queue);
    for (guint i = 0; i < helpers->len; i++)
        g_thread_join(helpers->pdata[i]);
}
