/* The reader of processes, on this process and its children. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "sampler/runtimes/notes.h"
#include "sampler/runtimes/process.h"
#include "support/check.h"

static const size_t PAGE = 4096;

static char *map_pages(size_t count)
{
    return mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void reads_all_or_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(Process) process = process_open(getpid(), NULL);
    char *pages = map_pages(3), *end = pages + 2 * PAGE, copy[8] = "x";
    mprotect(end, PAGE, PROT_NONE);
    assert_true(process_read(process, (uint64_t)pages, copy, sizeof copy)); /* it was not yet resident */
    assert_string_equal(copy, "");
    memcpy(end - 4, "abc", 4);
    assert_false(process_read(process, (uint64_t)end - 4, copy, sizeof copy));
    assert_true(process_read(process, (uint64_t)end - 4, copy, 4));
    assert_string_equal(copy, "abc");
    assert_false(process_read(process, UINT64_MAX - 3, copy, sizeof copy));
    munmap(pages, 3 * PAGE);
}

static void stops_at_an_exec(G_GNUC_UNUSED void **state)
{
    int go[2] = {0}, gone[2] = {0};
    assert_true(pipe(go) == 0 && pipe2(gone, O_CLOEXEC) == 0);
    char byte = 0;
    pid_t child = fork();
    if (child == 0)
        _exit(read(go[0], &byte, 1) && execlp("sleep", "sleep", "60", NULL));
    close(gone[1]);
    g_autoptr(Process) process = process_open(child, NULL);
    assert_true(process_is_alive(process) && process_read(process, (uint64_t)go, &byte, 1));
    assert_true(write(go[1], "", 1) == 1 && read(gone[0], &byte, 1) == 0);
    /* Whoever else is looking at the child in /proc keeps its old memory a little longer. */
    for (int tries = 0; tries < 10000 && process_is_alive(process); tries++)
        g_usleep(1000);
    assert_false(process_is_alive(process) || process_read(process, (uint64_t)go, &byte, 1));
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

static void gives_up_on_a_page_for_as_long_as_it_does_not_come(G_GNUC_UNUSED void **state)
{
    g_auto(FileDescriptor) faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
    if (faults < 0) {
        print_message("this user or kernel has no userfaultfd\n");
        skip();
    }
    char *page = map_pages(1), byte = 0;
    struct uffdio_register range = {{(uint64_t)page, PAGE}, .mode = UFFDIO_REGISTER_MODE_MISSING};
    assert_true(ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0 &&
                ioctl(faults, UFFDIO_REGISTER, &range) == 0);
    g_autoptr(Process) process = process_open(getpid(), NULL);
    assert_false(process_read(process, (uint64_t)page, &byte, 1));
    assert_true(process_read(process, (uint64_t)&range, &byte, 1));

    const uint64_t absent = (uint64_t)map_pages(1);
    assert_false(process_read(process, absent, &byte, 1));
    assert_int_equal(ioctl(faults, UFFDIO_ZEROPAGE, &(struct uffdio_zeropage){.range = range.range}), 0);
    for (int tries = 0; !process_read(process, absent, &byte, 1); tries++) {
        assert_true(tries < 10000);
        g_usleep(1000);
    }
}

/* Nothing serves this mount, so whatever touches it waits for ever. */
static void tells_a_mount_that_may_stall_without_touching_it(G_GNUC_UNUSED void **state)
{
    g_auto(FileDescriptor) device = open("/dev/fuse", O_RDWR | O_CLOEXEC);
    if (device < 0 || unshare(CLONE_NEWNS) != 0 || mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) != 0) {
        print_message("this user or kernel cannot mount FUSE\n");
        skip();
    }
    g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
    g_autofree char *options = g_strdup_printf("fd=%d,rootmode=40000,user_id=0,group_id=0", device);
    g_autofree char *inside = g_strconcat(directory, "/file", NULL), *beside = g_strconcat(directory, "-file", NULL);
    g_autoptr(Process) process = process_open(getpid(), NULL);
    assert_true(process_path_is_local(process, inside));
    assert_int_equal(mount("none", directory, "fuse", 0, options), 0);
    assert_false(process_path_is_local(process, inside));
    assert_true(process_path_is_local(process, beside));
    files_close(&device);
    assert_true(umount2(directory, MNT_DETACH) == 0 && rmdir(directory) == 0);
}

static bool opens(const Process *process, const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_auto(FileDescriptor) fd = process_open_own_file(process, path);
    return fd >= 0;
}

static void opens_only_a_plain_file_of_its_own(G_GNUC_UNUSED void **state)
{
    g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
    g_auto(FileDescriptor) in = open(directory, O_PATH);
    g_assert(in >= 0);
    g_autoptr(Process) process = process_open(getpid(), NULL);
    assert_true(mknodat(in, "own", S_IFREG | 0600, 0) == 0 && mkfifoat(in, "pipe", 0600) == 0 &&
                symlinkat("own", in, "link") == 0 && symlinkat(".", in, "here") == 0);
    assert_true(opens(process, directory, "own"));
    assert_false(opens(process, directory, "pipe") || opens(process, directory, "link") ||
                 opens(process, directory, "here/own"));
    assert_true(linkat(in, "own", in, "twin", 0) == 0);
    assert_false(opens(process, directory, "twin"));
    assert_true(unlinkat(in, "twin", 0) == 0);
    bool is_given_away = fchownat(in, "own", getuid() + 1, -1, 0) == 0;
    assert_true(opens(process, directory, "own") != is_given_away);
    files_remove_tree(directory);
}

static void opens_what_is_mapped(G_GNUC_UNUSED void **state)
{
    g_autoptr(Process) process = process_open(getpid(), NULL);
    const Mapping *mapping = process_find_mapping(process, "libc.so.6");
    assert_non_null(mapping);
    g_auto(FileDescriptor) fd = process_open_mapping(process, mapping);
    char start[256];
    assert_int_equal(read(fd, start, sizeof start), sizeof start);
    assert_memory_equal(start, (const void *)mapping->start, sizeof start);
}

static void notes_last_for_two_generations(G_GNUC_UNUSED void **state)
{
    g_autoptr(Notes) notes = notes_new();
    NoteRecord part = {.size = NOTE_PART_BYTES};
    for (int i = 0; i < 4; i++) {
        part.offset = i % 2 * NOTE_PART_BYTES;
        notes_add(notes, &part);
    }
    for (part.offset = 0, part.key = 1; !notes_add(notes, &part);)
        part.key++;
    assert_int_equal(notes_find(notes, 0)->len, 2 * NOTE_PART_BYTES);
    while (part.key++, !notes_add(notes, &part)) {
    }
    assert_null(notes_find(notes, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_all_or_nothing),
        cmocka_unit_test(stops_at_an_exec),
        cmocka_unit_test(gives_up_on_a_page_for_as_long_as_it_does_not_come),
        cmocka_unit_test(tells_a_mount_that_may_stall_without_touching_it),
        cmocka_unit_test(opens_only_a_plain_file_of_its_own),
        cmocka_unit_test(opens_what_is_mapped),
        cmocka_unit_test(notes_last_for_two_generations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
