#include "sampler/cgroup.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <string.h>
#include <sys/vfs.h>

enum { CONTAINER_ID_DIGITS = 64, SHORT_ID_DIGITS = 12 };

char *cgroup_mount(void)
{
    char *found = NULL;
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return NULL;
    for (const struct mntent *mount; !found && (mount = getmntent(mounts));) {
        if (strcmp(mount->mnt_type, "cgroup2") == 0)
            found = g_strdup(mount->mnt_dir);
    }
    endmntent(mounts);
    return found;
}

static int open_if_cgroup(const char *path)
{
    struct statfs system;
    bool is_cgroup = statfs(path, &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC;
    return is_cgroup ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

int cgroup_open(const char *path, GError **error)
{
    g_autofree char *mount = cgroup_mount();
    g_autofree char *mounted = mount && *path ? g_build_filename(mount, path, NULL) : NULL;
    int fd = open_if_cgroup(path);
    if (fd < 0 && mounted)
        fd = open_if_cgroup(mounted);
    if (fd < 0)
        error_set(error, ANNEAL_ERROR_NOT_FOUND, "give a path as it follows 0:: in /proc/PID/cgroup",
                  "'%s' is not a cgroup of version 2", path);
    return fd;
}

/* Runtimes name a cgroup by the container's id, alone or as in docker-ID.scope and cri-containerd-ID.scope. */
static const char *container_in(const char *name)
{
    const char *dash = strrchr(name, '-'), *id = dash ? dash + 1 : name;
    return strspn(id, "0123456789abcdef") == CONTAINER_ID_DIGITS ? id : NULL;
}

char *cgroup_container(const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    for (guint i = g_strv_length(names); i-- > 0;) {
        if (container_in(names[i]))
            return g_strndup(container_in(names[i]), SHORT_ID_DIGITS);
    }
    return NULL;
}

char *cgroup_service(const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    for (guint i = g_strv_length(names); i-- > 0;) {
        if (container_in(names[i]) || g_str_has_suffix(names[i], ".scope"))
            return NULL;
        if (g_str_has_suffix(names[i], ".service"))
            return g_strndup(names[i], MIN(strcspn(names[i], "@"), strlen(names[i]) - strlen(".service")));
    }
    return NULL;
}
