#include "cli/binaries.h"

#include <string.h>

#include "base/elf_file.h"
#include "base/elf_image.h"
#include "base/files.h"

typedef struct {
    GPtrArray *builds;
    GHashTable *by_id;
} Search;

static void found_build_free(void *data)
{
    FoundBuild *build = data;
    g_free(build->binary);
    g_free(build->debug);
    g_free(build->name);
    g_free(build);
}

static const char *role_of(Elf *elf)
{
    if (elf_file_section(elf, ".debug_info.dwo"))
        return "split";
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf_file_next_section(elf, &section, &header);)
        if (header.sh_flags & SHF_EXECINSTR)
            return elf_file_lacks_code(elf) ? "debug" : "binary";
    return elf_file_section(elf, ".debug_str") || elf_file_section(elf, ".debug_info") ? "alt" : "binary";
}

/* Sets *is_linked for programs, libraries and kernel modules, as against other files and objects. */
static const char *inspect(const char *path, bool *is_linked)
{
    g_auto(FileDescriptor) fd = elf_file_open_path(path, NULL);
    g_autoptr(Elf) elf = fd >= 0 ? elf_file_from_fd(fd, NULL) : NULL;
    GElf_Ehdr header;
    *is_linked = elf && gelf_getehdr(elf, &header) &&
                 (header.e_type == ET_EXEC || header.e_type == ET_DYN || g_str_has_suffix(path, ".ko"));
    return elf ? role_of(elf) : "binary";
}

const char *binaries_role(const char *path)
{
    bool is_linked;
    return inspect(path, &is_linked);
}

static bool has_dwarf(const char *path)
{
    g_auto(FileDescriptor) fd = elf_file_open_path(path, NULL);
    g_autoptr(Elf) elf = fd >= 0 ? elf_file_from_fd(fd, NULL) : NULL;
    return elf && (elf_file_section(elf, ".debug_info") || elf_file_section(elf, ".zdebug_info"));
}

static bool add_file(Search *search, const char *path, GError **error)
{
    g_autoptr(ElfImage) image = elf_image_from_path(path, error);
    if (!image)
        return false;
    FoundBuild *build = g_hash_table_lookup(search->by_id, &image->id);
    if (!build) {
        build = g_memdup2(&(FoundBuild){.id = image->id, .id_is_derived = image->id_is_derived}, sizeof *build);
        g_ptr_array_add(search->builds, build);
        g_hash_table_insert(search->by_id, &build->id, build);
    }
    /* Of a stripped and an unstripped copy, the second is the one to send. */
    char **place = strcmp(binaries_role(path), "debug") == 0 ? &build->debug : &build->binary;
    if (!*place || (!has_dwarf(*place) && has_dwarf(path))) {
        g_free(*place);
        *place = g_strdup(path);
    }
    return true;
}

static int compare_paths(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static bool add_directory(Search *search, const char *directory, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(directory, 0, error);
    if (!listing)
        return false;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(listing));)
        if (strcmp(name, "CMakeFiles") != 0) /* it holds CMake's probes of the compiler */
            g_ptr_array_add(paths, g_build_filename(directory, name, NULL));
    g_ptr_array_sort(paths, compare_paths);

    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        bool is_linked;
        if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
            if (!g_file_test(path, G_FILE_TEST_IS_SYMLINK) && !add_directory(search, path, error))
                return false;
        } else if (strcmp(inspect(path, &is_linked), "alt") != 0 && is_linked &&
                   !g_file_test(path, G_FILE_TEST_IS_SYMLINK) && !add_file(search, path, error)) {
            return false;
        }
    }
    return true;
}

/* A library keeps its name from one release to the next: libz.so.1.3 is libz.so. */
static char *program_of(const FoundBuild *build)
{
    char *program = g_path_get_basename(build->binary ? build->binary : build->debug);
    if (g_str_has_suffix(program, ".debug"))
        *strrchr(program, '.') = '\0';
    char *version = strstr(program, ".so.");
    if (version)
        version[strlen(".so")] = '\0';
    return g_strcanon(program, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._+@-", '_');
}

static void give_names(GPtrArray *builds, const char *name)
{
    g_autoptr(GHashTable) programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < builds->len; i++)
        g_hash_table_add(programs, program_of(builds->pdata[i]));
    for (guint i = 0; i < builds->len; i++) {
        FoundBuild *build = builds->pdata[i];
        g_autofree char *program = program_of(build);
        bool is_main = g_hash_table_size(programs) == 1 || strcmp(program, name) == 0;
        build->name = is_main ? g_strdup(name) : g_strconcat(name, ".", program, NULL);
    }
}

GPtrArray *binaries_find(const char *name, char **paths, GError **error)
{
    g_autoptr(GPtrArray) builds = g_ptr_array_new_with_free_func(found_build_free);
    g_autoptr(GHashTable) by_id = g_hash_table_new(build_id_hash, build_id_equal);
    Search search = {builds, by_id};
    for (char **path = paths; *path; path++) {
        /* What a shell's * picks up beside a binary is found again from that binary. */
        const char *role = binaries_role(*path);
        if (strcmp(role, "split") == 0 || strcmp(role, "alt") == 0)
            continue;
        if (!(g_file_test(*path, G_FILE_TEST_IS_DIR) ? add_directory : add_file)(&search, *path, error))
            return NULL;
    }
    if (builds->len == 0) {
        error_set(error, ANNEAL_ERROR_INVALID, "give the linked program or library, or a directory that holds it",
                  "found no ELF program or library in %s", paths[0]);
        return NULL;
    }
    give_names(builds, name);
    return g_steal_pointer(&builds);
}
