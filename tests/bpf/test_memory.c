/* Look-ahead's view of memory, in cases that random instructions do not reach. The code runs only in the emulator. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host.h"
#include "lookahead/memory.h"
#include "support/check.h"

enum { PAGE = 4096 };

static Machine machine;

static u8 *map(size_t size, int protection, int fd)
{
    void *start = mmap(NULL, size, protection, fd < 0 ? MAP_SHARED | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
    assert_true(start != MAP_FAILED);
    return start;
}

static u8 *code_page(const char *bytes, size_t size)
{
    return memcpy(map(PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, -1), bytes, size);
}

static TraceEnd trace(const u8 *code, const void *rdi, const void *rsi)
{
    host_reset(&machine, &(struct user_regs_struct){.rip = (u64)code, .rdi = (u64)rdi, .rsi = (u64)rsi});
    lookahead_run(&machine, 1000, 0);
    return machine.record.end;
}

static void stores_stay_private_and_lines_never_clash(G_GNUC_UNUSED void **state)
{
    /* A stride of a power of two is the worst case for a direct-mapped table. */
    const size_t stride = 1 << 20, lines = MAX_LINES / 2;
    u8 *data = map(lines * stride + PAGE, PROT_READ | PROT_WRITE, -1);
    host_use_process(getpid());
    host_reset(&machine, &(struct user_regs_struct){0});
    for (u64 i = 0; i < lines; i++)
        memory_store(&machine, (u64)data + i * stride + LINE_BYTES - 3, 8, (Word){i * 0x0101010101010101, 0});
    for (u64 i = 0; i < lines; i++) {
        Word word = memory_load(&machine, (u64)data + i * stride + LINE_BYTES - 3, 8);
        assert_int_equal(word.value | word.unknown, i * 0x0101010101010101);
        assert_int_equal(data[i * stride + LINE_BYTES], 0);
    }
    assert_int_equal(machine.end, END_NONE);
}

static void drivers_memory_is_never_read(G_GNUC_UNUSED void **state)
{
    const u8 *code = code_page("\x48\x8b\x07\x0f\x05", 5); /* mov rax, [rdi]; syscall */
    const u8 *data = map(PAGE, PROT_READ, -1);
    host_use_process(getpid());
    Region *region = host_region((u64)data);
    assert_int_equal(trace(code, data, NULL), END_SYSTEM_CALL);
    assert_int_equal(machine.reg[RAX].unknown, 0);
    assert_int_equal(host_reads_in(region), 1);

    region->flags |= REGION_OPAQUE;
    assert_int_equal(trace(code, data, NULL), END_SYSTEM_CALL);
    assert_int_equal(machine.reg[RAX].unknown, UINT64_MAX);
    region->flags |= REGION_DEVICE;
    assert_int_equal(trace(code, data, NULL), END_DEVICE_MEMORY);
    assert_int_equal(host_reads_in(region), 1);
}

static void a_trace_ends_where_the_thread_would_fault(G_GNUC_UNUSED void **state)
{
    const u8 *store = code_page("\x48\x89\x07\x0f\x05", 5); /* mov [rdi], rax; syscall */
    const u8 *jump = code_page("\xff\xe7", 2);              /* jmp rdi */
    const u8 *read_only = map(PAGE, PROT_READ, -1);
    host_use_process(getpid());
    assert_int_equal(trace(store, read_only, NULL), END_FAULT);
    assert_int_equal(trace(store, NULL, NULL), END_FAULT);
    /* The target, which might be any value, is not in the trace. */
    assert_int_equal(trace(jump, read_only, NULL), END_FAULT);
    assert_int_equal(machine.record.count, 1);
    assert_int_equal(host_address(machine.record.ranges[0].last), (u64)jump);
}

static void code_that_rewrites_itself_is_followed(G_GNUC_UNUSED void **state)
{
    /* 0: mov al, 1; inc byte [rip - 7], which is that 1; cmp al, 5; jne 0; syscall */
    const u8 *code = code_page("\xb0\x01\xfe\x05\xf9\xff\xff\xff\x3c\x05\x75\xf4\x0f\x05", 14);
    host_use_process(getpid());
    assert_int_equal(trace(code, NULL, NULL), END_SYSTEM_CALL);
    assert_int_equal(machine.record.count, 5);
    assert_int_equal(code[1], 1);
}

static void memory_mapped_twice_ends_a_trace(G_GNUC_UNUSED void **state)
{
    const u8 *code = code_page("\x48\x89\x07\x48\x8b\x06\x0f\x05", 8); /* mov [rdi], rax; mov rax, [rsi]; syscall */
    int fd = memfd_create("twice", 0);
    assert_int_equal(ftruncate(fd, PAGE), 0);
    const u8 *one = map(PAGE, PROT_READ | PROT_WRITE, fd), *other = map(PAGE, PROT_READ, fd);
    host_use_process(getpid());
    assert_int_equal(trace(code, one, one), END_SYSTEM_CALL);
    assert_int_equal(trace(code, one, other), END_ALIASED_MEMORY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stores_stay_private_and_lines_never_clash),
        cmocka_unit_test(drivers_memory_is_never_read),
        cmocka_unit_test(a_trace_ends_where_the_thread_would_fault),
        cmocka_unit_test(code_that_rewrites_itself_is_followed),
        cmocka_unit_test(memory_mapped_twice_ends_a_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
