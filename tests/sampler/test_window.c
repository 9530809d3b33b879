/* Synthetic samples of each source, in a piece of this program's own code. */
#include <link.h>
#include <string.h>
#include <sys/stat.h>

#include "sampler/window.h"
#include "support/check.h"

__asm__(".text\n"
        "subject: .byte 0x90\n"       /*  0: nop */
        ".byte 0x74, 0x00\n"          /*  1: je 3 */
        ".byte 0xb8, 0xb8, 0, 0, 0\n" /*  3: mov eax, 0xb8 */
        ".byte 0xeb, 0xf6\n"          /*  8: jmp 0 */
        ".byte 0xc3\n");              /* 10: ret */
extern const char subject[];

enum { PERIOD_NS = 1000000, WRONG_PATH = 1 << 24 };
static uint64_t subject_address;
static Location at;

static int find_subject(struct dl_phdr_info *program, G_GNUC_UNUSED size_t size, G_GNUC_UNUSED void *data)
{
    subject_address = (uint64_t)subject - program->dlpi_addr;
    for (const ElfW(Phdr) *part = program->dlpi_phdr; part < program->dlpi_phdr + program->dlpi_phnum; part++) {
        if (part->p_type == PT_LOAD && subject_address - part->p_vaddr < part->p_filesz)
            at = LOCATION(FILE_FIRST, subject_address - part->p_vaddr + part->p_offset);
    }
    return 1;
}

static CodeFile *open_as_announced(const char *path, int64_t size_error)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    FileRecord record = {
        .key = {status.st_ino, status.st_size + size_error, status.st_mtim.tv_sec, status.st_mtim.tv_nsec, 0, 0, 0}};
    record.path_start = PATH_MAX_BYTES - strlen(path);
    g_strlcpy(record.path + record.path_start, path, sizeof record.path - record.path_start);
    return code_file_open(&record);
}

static CodeFiles *files;
static TraceWeigher weigher;

static Window *window_with_subject(SampleSource source)
{
    code_files_free(files);
    files = code_files_new();
    code_files_add(files, FILE_FIRST, open_as_announced("/proc/self/exe", 0));
    return window_new(source, files, &weigher);
}

static Counts *only_counts(const Batch *batch)
{
    assert_int_equal(batch->binaries->len, 1);
    return ((BatchBinary *)batch->binaries->pdata[0])->counts;
}

/* Offsets from subject, with "out" for an end outside the binary. */
static void expect_rows(const Batch *batch, CountKind kind, const char *expected)
{
    size_t length;
    const CountRow *rows = counts_rows(only_counts(batch), kind, &length);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < 2 * length; i++) {
        uint64_t end = i % 2 ? rows[i / 2].to + rows[i / 2].to_length : rows[i / 2].from;
        g_string_append(text, i % 2 ? "-" : i ? " " : "");
        g_string_append_printf(text, end ? "%d" : "out", (int)(end - subject_address));
    }
    assert_string_equal(text->str, expected);
}

static void hardware_ranges_must_be_straight_code(G_GNUC_UNUSED void **state)
{
    g_autoptr(Window) window = window_with_subject(SOURCE_HARDWARE);
    const Location jit = LOCATION(FILE_ANONYMOUS, 0);
    SampleRecord sample = {.location = at, .period_ns = PERIOD_NS, .speaks_for = 1, .count = 7};
    /* Newest first. The kernel lost the jump before the return, and 4 is inside an instruction. */
    const __typeof__(sample.hardware[0]) records[] = {
        {at + 8, at, 0}, {jit, at + 4, 0}, {at + 10, jit, 0}, {at + 8, at, 0}, {at + 1, at + 3, WRONG_PATH},
        {at + 8, at, 0}, {0, at + 3, 0},
    };
    memcpy(sample.hardware, records, sizeof records);
    window_add_sample(window, &sample);
    g_autoptr(Batch) batch = window_end(window);
    expect_rows(batch, COUNT_RANGE, "0-10");
    expect_rows(batch, COUNT_BRANCH, "out-4 8-0 10-out");
}

static double weight_of_a_second(SampleSource source, unsigned depth)
{
    g_autoptr(Window) window = window_with_subject(source);
    for (unsigned i = 0; i < 1000; i++) {
        SampleRecord sample = {
            .location = at, .period_ns = PERIOD_NS, .speaks_for = 1, .runtime_ns = (uint64_t)i * PERIOD_NS};
        if (source == SOURCE_LOOKAHEAD)
            sample.speaks_for = i % SAMPLES_PER_TRACE ? 0 : SAMPLES_PER_TRACE;
        if (sample.speaks_for)
            sample.count = depth;
        sample.end = source == SOURCE_LOOKAHEAD && sample.count ? END_COMPLETE : END_NONE;
        for (unsigned n = 0; n < sample.count; n++) {
            if (source == SOURCE_HARDWARE)
                sample.hardware[n] = (__typeof__(sample.hardware[0])){at + 8, at, 0};
            else
                sample.ranges[n] = (TraceRange){at, at + 8};
        }
        window_add_sample(window, &sample);
    }
    g_autoptr(Batch) batch = window_end(window);
    size_t points;
    const CountRow *point = counts_rows(only_counts(batch), COUNT_POINT, &points);
    return counts_range_bytes(only_counts(batch)) + (points ? (double)point->count : 0);
}

static void a_second_weighs_the_same_from_any_source_and_depth(G_GNUC_UNUSED void **state)
{
    assert_in_range(weight_of_a_second(SOURCE_TIMER, 0), 0.99e9, 1.01e9);
    assert_in_range(weight_of_a_second(SOURCE_HARDWARE, 16), 0.99e9, 1.01e9);
    assert_in_range(weight_of_a_second(SOURCE_HARDWARE, 64), 0.99e9, 1.01e9);
    assert_in_range(weight_of_a_second(SOURCE_LOOKAHEAD, 1), 0.99e9, 1.01e9);
    assert_in_range(weight_of_a_second(SOURCE_LOOKAHEAD, 400), 0.99e9, 1.01e9);
}

static void every_sample_is_accounted_for(G_GNUC_UNUSED void **state)
{
    g_autoptr(Window) window = window_with_subject(SOURCE_TIMER);
    code_files_add(files, FILE_FIRST + 1, open_as_announced("/proc/self/exe", 1));
    code_files_add(files, FILE_FIRST + 2, open_as_announced("/etc/passwd", 0));
    const Location places[] = {
        at,
        0,
        LOCATION(FILE_ANONYMOUS, 0),
        LOCATION(FILE_FIRST, ~0U),
        LOCATION(FILE_FIRST + 1, 0),
        LOCATION(FILE_FIRST + 2, 0),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        window_add_sample(window, &(SampleRecord){.location = places[i], .period_ns = PERIOD_NS, .speaks_for = 1});
    g_autoptr(Batch) batch = window_end(window);
    assert_int_equal(batch->samples_taken, 6);
    assert_int_equal(batch->dropped->len, 5);
    expect_rows(batch, COUNT_POINT, "0-0");
}

static void count_file(G_GNUC_UNUSED uint32_t number, G_GNUC_UNUSED const CodeFile *file, void *count)
{
    ++*(int *)count;
}

static void an_idle_file_is_closed_one_window_after_it_is_retired(G_GNUC_UNUSED void **state)
{
    window_free(window_with_subject(SOURCE_TIMER));
    for (int window = 0; window < 3; window++) {
        int told = 0, open = 0;
        code_files_retire(files, count_file, count_file, &told);
        code_files_visit(files, count_file, &open);
        assert_int_equal(told, window > 0);
        assert_int_equal(open, window < 2 ? 2 : 1);
    }
    assert_null(code_files_use(files, FILE_FIRST));
}

int main(void)
{
    dl_iterate_phdr(find_subject, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hardware_ranges_must_be_straight_code),
        cmocka_unit_test(a_second_weighs_the_same_from_any_source_and_depth),
        cmocka_unit_test(every_sample_is_accounted_for),
        cmocka_unit_test(an_idle_file_is_closed_one_window_after_it_is_retired),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
