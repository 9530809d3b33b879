#include "service/side_by_side.h"

#include "symbolizer/parallel.h"

typedef struct {
    SideBySideStep *step;
    void *data;
    GError *failures[SIDE_BY_SIDE_THREADS];
} Steps;

static void take_step(void *data, size_t number, unsigned worker)
{
    Steps *steps = data;
    if (!steps->failures[worker])
        steps->step(steps->data, number, worker, &steps->failures[worker]);
}

bool side_by_side(size_t count, size_t most_threads, SideBySideStep *step, void *data, GError **error)
{
    Steps steps = {.step = step, .data = data};
    unsigned cores = MIN(g_get_num_processors(), SIDE_BY_SIDE_THREADS);
    parallel_run(count, (unsigned)CLAMP(most_threads, 1, cores), take_step, &steps);
    bool ok = true;
    for (unsigned worker = 0; worker < SIDE_BY_SIDE_THREADS; worker++) {
        if (steps.failures[worker]) {
            g_propagate_error(ok ? error : NULL, steps.failures[worker]);
            ok = false;
        }
    }
    return ok;
}
