#include "symbolizer/indexer_child.h"

#include <signal.h>
#include <sodium/core.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "symbolizer/index_build.h"
#include "symbolizer/sandbox.h"

/* A failed allocation is the one fatal error that GLib and our own code raise. */
static void exit_if_out_of_memory(G_GNUC_UNUSED const char *domain, GLogLevelFlags level, const char *message,
                                  G_GNUC_UNUSED void *data)
{
    if ((level & G_LOG_LEVEL_ERROR) && strstr(message, "alloc"))
        _exit(INDEXER_EXIT_OUT_OF_MEMORY);
}

static bool open_inputs(InputBudget *budget, GPtrArray *inputs, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(STDIN_FILENO, FALSE, error);
    if (!file)
        return false;
    Cursor paths = cursor_new(g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
    for (const char *path; cursor_string(&paths, &path, NULL);) {
        ElfInput *input = elf_input_open(path, budget, error);
        if (!input)
            return false;
        g_ptr_array_add(inputs, input);
    }
    return true;
}

void indexer_child_main(char **argv)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, INDEXER_CHILD_NAME);
    signal(SIGXFSZ, SIG_IGN);
    g_log_set_default_handler(exit_if_out_of_memory, NULL);
    InputBudget budget = {g_ascii_strtoull(argv[1], NULL, 10), g_ascii_strtoull(argv[2], NULL, 10)};
    sandbox_limit_memory(budget.inflate_bytes);

    /* libsodium starts by reading the kernel's randomness, which the sandbox forbids. */
    GError *error = NULL;
    GPtrArray *inputs = g_ptr_array_new();
    if (sodium_init() >= 0 && open_inputs(&budget, inputs, &error)) {
        sandbox_forbid_system_calls();
        if (index_build(inputs, stdout, &error))
            _exit(0);
    }
    if (!error)
        _exit(1);
    const char *remedy = error_remedy(error);
    g_autoptr(GString) report =
        g_string_append(g_string_append_c(g_string_new(error->message), '\0'), remedy ? remedy : "");
    if (write(INDEXER_REPORT_FD, report->str, report->len + 1) < 0)
        _exit(1);
    _exit(INDEXER_EXIT_ERROR_BASE + (error->domain == ANNEAL_ERROR ? error->code : ANNEAL_ERROR_FAILED));
}
