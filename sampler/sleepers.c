#include "sampler/sleepers.h"

#include <bpf/bpf.h>
#include <bpf_shared.h>
#include <errno.h>
#include <programs.skel.h>
#include <unistd.h>

#include "base/files.h"

/* Each pass gets one file further up a stack, since the sampler then loads that file's table. */
enum { MAX_PASSES = 16 };

void sleepers_leave_out(struct programs *first)
{
    bpf_program__set_autoload(first->progs.choose_sleeper, false);
    bpf_program__set_autoload(first->progs.walk_sleeper, false);
    bpf_map__set_autocreate(first->maps.sleeper_pages, false);
    bpf_map__set_autocreate(first->maps.sleeper_staging, false);
}

static bool is_own_map(const struct programs *second, const struct bpf_map *map)
{
    return map == second->maps.stack_scratch || map == second->maps.sleeper_pages ||
           map == second->maps.sleeper_staging || (bpf_map__is_internal(map) && map != second->maps.bss);
}

static bool load_second(struct programs *second, const struct programs *first)
{
    memcpy((void *)second->rodata, first->rodata, sizeof *first->rodata);
    second->rodata->for_sleepers = true;
    struct bpf_program *program;
    bpf_object__for_each_program(program, second->obj) bpf_program__set_autoload(
        program, program == second->progs.choose_sleeper || program == second->progs.walk_sleeper);

    struct bpf_map *map, *original = NULL;
    bpf_object__for_each_map(map, second->obj)
    {
        original = bpf_object__next_map(first->obj, original);
        if (is_own_map(second, map))
            continue;
        if (!bpf_map__autocreate(original))
            bpf_map__set_autocreate(map, false);
        else if (bpf_map__reuse_fd(map, bpf_map__fd(original)) != 0)
            return false;
    }
    return programs__load(second) == 0 && programs__attach(second) == 0;
}

struct programs *sleepers_load(const struct programs *first)
{
    struct programs *second = programs__open();
    if (!second || load_second(second, first))
        return second;
    int cause = errno;
    programs__destroy(second);
    errno = cause;
    return NULL;
}

/* The programs write nothing, so a read ends with the last task, or asks to be repeated. */
static bool visit_tasks(const struct bpf_link *link)
{
    g_auto(FileDescriptor) tasks = bpf_iter_create(bpf_link__fd(link));
    char nothing;
    while (tasks >= 0 && read(tasks, &nothing, sizeof nothing) < 0) {
        if (errno != EAGAIN)
            return false;
    }
    return tasks >= 0;
}

bool sleepers_find(struct programs *second, bool (*read_for_news)(void *data), void *data)
{
    Sweep *sweep = &second->bss->sweep;
    *sweep = (Sweep){.since_ns = g_get_monotonic_time() * 1000};
    /* The first choice has each group announced, so that the second goes by the groups' own plans. */
    for (int i = 0; i < 2; i++) {
        if (!visit_tasks(second->links.choose_sleeper))
            return false;
        read_for_news(data);
    }
    for (bool is_last = false;;) {
        sweep->counts = is_last;
        if (!visit_tasks(second->links.walk_sleeper))
            return false;
        bool has_news = read_for_news(data);
        if (is_last)
            return true;
        is_last = ++sweep->pass == MAX_PASSES || !has_news;
    }
}
