/* The server's settings file. The input also follows a name of each kind, so that it reaches the values' parsers. */
#include <sys/mman.h>
#include <unistd.h>

#include "cli/settings.h"

typedef struct {
    const char *text;
    char **list;
    bool flag;
    int64_t count, size, time;
} Values;

static const Setting table[] = {
    {"text", SETTING_TEXT, offsetof(Values, text), .help = ""},
    {"list", SETTING_LIST, offsetof(Values, list), .help = ""},
    {"flag", SETTING_FLAG, offsetof(Values, flag), .help = ""},
    {"count", SETTING_COUNT, offsetof(Values, count), .help = ""},
    {"size", SETTING_SIZE, offsetof(Values, size), .help = ""},
    {"time", SETTING_TIME, offsetof(Values, time), .help = ""},
    {0},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static int fd = -1;
    if (fd < 0)
        fd = memfd_create("settings", 0);
    if (size == 0)
        return 0;
    const char *name = table[data[0] % G_N_ELEMENTS(table)].name;
    g_autoptr(GString) file = g_string_new(name);
    g_string_append_len(g_string_append(file, name ? " = " : ""), (const char *)data + 1, (gssize)size - 1);
    bool written = ftruncate(fd, 0) == 0 && pwrite(fd, file->str, file->len, 0) == (ssize_t)file->len;
    g_assert(written);

    g_autofree char *flag = g_strdup_printf("--config=/proc/self/fd/%d", fd);
    char **argv = (char *[]){"server", flag, NULL};
    Values values = {0};
    g_autoptr(GPtrArray) texts =
        settings_parse(table, &values, &(CommandHelp){"", "", "", 0, 0}, NULL, &(int){2}, &argv, NULL);
    g_assert(!texts || (values.list && values.count >= 0 && values.size >= 0 && values.time >= 0));
    return 0;
}
