#include "symbolizer/elf/build_files.h"

#include <string.h>

#include "base/elf_identity.h"
#include "symbolizer/elf/links.h"
#include "symbolizer/intervals.h"

static bool fail_pair(const ElfInput *main, const ElfInput *other, const char *reason, GError **error)
{
    return error_fail(error, ANNEAL_ERROR_INVALID,
                      "give the debug file that was split from this very binary (objcopy --only-keep-debug)",
                      "%s belongs to another build than %s: %s", other->name, main->name, reason);
}

static bool have_same_section(const ElfInput *a, const ElfInput *b, const char *name)
{
    Cursor left = elf_input_raw_named(a, name), right = elf_input_raw_named(b, name);
    size_t size = cursor_remaining(&left);
    return size == cursor_remaining(&right) && memcmp(left.at, right.at, size) == 0;
}

static bool have_same_layout(const ElfInput *a, const ElfInput *b)
{
    g_autoptr(GArray) left = elf_input_code(a);
    g_autoptr(GArray) right = elf_input_code(b);
    return left->len > 0 && left->len == right->len &&
           memcmp(left->data, right->data, left->len * sizeof(Interval)) == 0;
}

/* With no id to compare, the debug link's checksum is the proof, and failing that where the code lies. */
static bool check_unnamed_pair(const ElfInput *main, const ElfInput *other, GError **error)
{
    const char *name;
    uint32_t crc;
    if (elf_links_debug_file(main, &name, &crc))
        return elf_links_crc_matches(other, crc) ||
               fail_pair(main, other, "it does not have the checksum in .gnu_debuglink", error);
    bool compare_bolt_notes = elf_input_has(main, ".note.bolt_info") && elf_input_has(other, ".note.bolt_info");
    return (have_same_layout(main, other) &&
            (!compare_bolt_notes || have_same_section(main, other, ".note.bolt_info")) &&
            have_same_section(main, other, ".note.gnu.build-id")) ||
           fail_pair(main, other, "their sections differ", error);
}

bool build_files_check_pair(const ElfInput *main, const ElfInput *other, GError **error)
{
    BuildId own, others;
    bool is_derived, other_is_derived;
    if (!elf_identity(main->elf, -1, &own, &is_derived, error))
        return false;
    if (!elf_identity(other->elf, -1, &others, &other_is_derived, NULL))
        return is_derived ? check_unnamed_pair(main, other, error)
                          : fail_pair(main, other, "it has no build-id", error);
    if (build_id_equal(&own, &others))
        return true;
    g_autofree char *reason =
        g_strdup_printf("its build-id is %s, not %s", build_id_hex(&others).text, build_id_hex(&own).text);
    return fail_pair(main, other, reason, error);
}

static bool is_split_file(const ElfInput *input)
{
    return elf_input_has(input, ".debug_info.dwo");
}

static bool holds_code(const ElfInput *input)
{
    g_autoptr(GArray) code = elf_input_code(input);
    return code->len > 0;
}

static int debug_score(const ElfInput *input)
{
    return 2 * elf_input_has(input, ".debug_info") + elf_input_has(input, ".symtab");
}

static bool add_same_build(BuildFiles *files, ElfInput *input, GError **error)
{
    if (input != files->main && !build_files_check_pair(files->main, input, error))
        return false;
    if (debug_score(input) >= debug_score(files->debug))
        files->debug = input;
    if (!files->binary && !elf_file_lacks_code(input->elf))
        files->binary = input;
    return true;
}

static void find_alt(BuildFiles *files, const GPtrArray *inputs)
{
    const char *path;
    BuildId id;
    if (!elf_links_alt_file(files->debug, &path, &id))
        return;
    for (guint i = 1; i < inputs->len; i++) {
        if (elf_links_is_alt_file(inputs->pdata[i], &id))
            files->alt = inputs->pdata[i];
    }
    if (!files->alt)
        files->missing_alt = id;
}

bool build_files_sort(BuildFiles *files, const GPtrArray *inputs, GError **error)
{
    ElfInput *main = inputs->pdata[0];
    *files = (BuildFiles){.main = main, .debug = main, .splits = g_ptr_array_new()};
    if (!holds_code(main))
        return error_fail(error, ANNEAL_ERROR_INVALID, "give the binary first; .dwo, .dwp and dwz files only add to it",
                          "%s describes no code", main->name);
    bool is_derived;
    /* A debug file with no id still answers lookups. Whoever needs its id refuses the index. */
    bool lacks_code = elf_file_lacks_code(main->elf);
    if (!elf_identity(main->elf, -1, &files->id, &is_derived, lacks_code ? NULL : error) && !lacks_code) {
        g_prefix_error(error, "%s: ", main->name);
        return false;
    }
    for (guint i = 0; i < inputs->len; i++) {
        ElfInput *input = inputs->pdata[i];
        if (is_split_file(input))
            g_ptr_array_add(files->splits, input);
        else if (holds_code(input) && !add_same_build(files, input, error))
            return false;
    }
    find_alt(files, inputs);
    return true;
}

void build_files_clear(BuildFiles *files)
{
    g_clear_pointer(&files->splits, g_ptr_array_unref);
}
