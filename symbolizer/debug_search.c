#include "symbolizer/debug_search.h"

#include <stdlib.h>
#include <string.h>

#include "base/elf_identity.h"
#include "symbolizer/elf/build_files.h"
#include "symbolizer/elf/links.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

static char *real_directory(const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    return g_path_get_dirname(real ? real : path);
}

/* A distribution's debug packages, then what debuginfod's clients have downloaded. */
static void add_id_paths(GPtrArray *candidates, const BuildId *id)
{
    BuildIdHex hex = build_id_hex(id);
    g_ptr_array_add(candidates,
                    g_strdup_printf(SYSTEM_DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", hex.text, hex.text + 2));
    g_ptr_array_add(candidates,
                    g_build_filename(g_get_user_cache_dir(), "debuginfod_client", hex.text, "debuginfo", NULL));
}

static GPtrArray *debug_file_candidates(const ElfInput *binary, const char *path)
{
    GPtrArray *candidates = g_ptr_array_new_with_free_func(g_free);
    const char *name;
    uint32_t crc;
    if (elf_links_debug_file(binary, &name, &crc)) {
        g_autofree char *directory = real_directory(path);
        g_ptr_array_add(candidates, g_build_filename(directory, name, NULL));
        g_ptr_array_add(candidates, g_build_filename(directory, ".debug", name, NULL));
        g_ptr_array_add(candidates, g_build_filename(SYSTEM_DEBUG_DIRECTORY, directory, name, NULL));
    }
    BuildId id;
    if (elf_identity_gnu(binary->elf, &id)) {
        add_id_paths(candidates, &id);
        g_ptr_array_add(candidates, g_strconcat(path, ".debug", NULL));
    }
    return candidates;
}

static ElfInput *find_debug_file(const ElfInput *binary, GPtrArray *paths)
{
    if (elf_input_has(binary, ".debug_info"))
        return NULL;
    g_autoptr(GPtrArray) candidates = debug_file_candidates(binary, paths->pdata[0]);
    for (guint i = 0; i < candidates->len; i++) {
        g_autoptr(ElfInput) debug = elf_input_open(candidates->pdata[i], binary->budget, NULL);
        if (debug && (elf_input_has(debug, ".debug_info") || elf_input_has(debug, ".symtab")) &&
            build_files_check_pair(binary, debug, NULL)) {
            g_ptr_array_add(paths, g_strdup(candidates->pdata[i]));
            return g_steal_pointer(&debug);
        }
    }
    return NULL;
}

/* The debug file is the last of paths. */
static void find_alt_file(const ElfInput *debug, GPtrArray *paths)
{
    const char *recorded;
    BuildId id;
    if (!elf_links_alt_file(debug, &recorded, &id))
        return;
    g_autofree char *directory = real_directory(paths->pdata[paths->len - 1]);
    g_autofree char *name = g_path_get_basename(recorded);
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(candidates, g_build_filename(g_path_is_absolute(recorded) ? "" : directory, recorded, NULL));
    g_ptr_array_add(candidates, g_build_filename(directory, name, NULL));
    add_id_paths(candidates, &id);
    for (guint i = 0; i < candidates->len; i++) {
        g_autoptr(ElfInput) alt = elf_input_open(candidates->pdata[i], debug->budget, NULL);
        if (alt && elf_links_is_alt_file(alt, &id)) {
            g_ptr_array_add(paths, g_strdup(candidates->pdata[i]));
            return;
        }
    }
}

/* A package takes the name of the binary or of its debug file. */
static void find_package(GPtrArray *paths)
{
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *real = realpath(paths->pdata[i], NULL);
        const char *names[] = {paths->pdata[i], real};
        for (size_t j = 0; j < G_N_ELEMENTS(names) && names[j]; j++) {
            g_autofree char *package = g_strconcat(names[j], ".dwp", NULL);
            if (g_file_test(package, G_FILE_TEST_IS_REGULAR)) {
                g_ptr_array_add(paths, g_steal_pointer(&package));
                return;
            }
        }
    }
}

GPtrArray *debug_search(const char *binary, const char *debug, GError **error)
{
    InputBudget no_budget = {0};
    g_autoptr(ElfInput) main = elf_input_open(binary, &no_budget, error);
    if (!main)
        return NULL;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    g_ptr_array_add(paths, g_strdup(binary));
    g_autoptr(ElfInput) separate = debug ? elf_input_open(debug, &no_budget, error) : find_debug_file(main, paths);
    if (debug && !separate)
        return NULL;
    if (debug)
        g_ptr_array_add(paths, g_strdup(debug));
    find_alt_file(separate ? separate : main, paths);
    find_package(paths);
    return g_steal_pointer(&paths);
}

char *debug_search_split(const char *binary, const char *recorded)
{
    if (g_file_test(recorded, G_FILE_TEST_IS_REGULAR))
        return g_strdup(recorded);
    /* The build tree may have moved along with the binary, so try each tail of the path beside it. */
    g_autofree char *directory = real_directory(binary);
    for (const char *tail = recorded; tail; tail = strchr(tail + 1, '/')) {
        g_autofree char *moved = g_build_filename(directory, tail, NULL);
        if (g_file_test(moved, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&moved);
    }
    return NULL;
}
