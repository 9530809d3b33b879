/* What keeps a crafted file from doing harm. */
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/check.h"
#include "symbolizer/demangle.h"
#include "symbolizer/sandbox.h"

static void *do_nothing(void *data)
{
    return data;
}

/* A bit for each thing that worked. */
enum { OPENED = 1, MADE_SOCKET = 2, FORKED = 4, SIGNALLED = 8, RAN_THREAD = 16 };

static int try_things(bool confined)
{
    pid_t child = fork();
    if (child == 0) {
        if (confined)
            sandbox_forbid_system_calls();
        pid_t grandchild = fork();
        if (grandchild == 0)
            _exit(0);
        GThread *thread = g_thread_try_new(NULL, do_nothing, NULL, NULL);
        if (thread)
            g_thread_join(thread);
        _exit((open("/proc/self/exe", O_RDONLY) >= 0) * OPENED | (socket(AF_UNIX, SOCK_STREAM, 0) >= 0) * MADE_SOCKET |
              (grandchild > 0) * FORKED | (kill(getpid(), 0) == 0) * SIGNALLED | (thread != NULL) * RAN_THREAD);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static void the_sandbox_leaves_only_threads(G_GNUC_UNUSED void **state)
{
    assert_int_equal(try_things(false), OPENED | MADE_SOCKET | FORKED | SIGNALLED | RAN_THREAD);
    assert_int_equal(try_things(true), RAN_THREAD);
}

static void a_name_that_doubles_at_each_step_stays_mangled(G_GNUC_UNUSED void **state)
{
    /* f(P<int, int>, P<that, that>, ...) */
    g_autoptr(GString) name = g_string_new("_Z1f1PIiiE");
    g_autoptr(GString) readable = g_string_new(NULL);
    for (const char *step = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *step; step++) {
        g_string_append_printf(name, "S_IS%c_S%c_E", *step, *step);
        if (*step == '0') {
            assert_true(demangle(name->str, 1000, readable));
            assert_string_equal(readable->str, "f(P<int, int>, P<P<int, int>, P<int, int>>)");
        }
    }
    assert_false(demangle(name->str, 1000, readable));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sandbox_leaves_only_threads),
        cmocka_unit_test(a_name_that_doubles_at_each_step_stays_mangled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
