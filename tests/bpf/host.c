#include "host.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>

enum { MAX_MAPPINGS = 1024 };

static pid_t process;
static Region mappings[MAX_MAPPINGS];
static unsigned reads[MAX_MAPPINGS];
static size_t mapping_count;
static GHashTable *file_numbers; /* a line of /proc/PID/maps, so that each mapping is a file of its own */

static Region parse_mapping(const char *line)
{
    g_auto(GStrv) fields = g_strsplit_set(line, "- ", 3);
    const char *access = fields[2];
    g_auto(GStrv) rest = g_strsplit(access + 5, " ", 4);
    Region region = {.start = g_ascii_strtoull(fields[0], NULL, 16),
                     .end = g_ascii_strtoull(fields[1], NULL, 16),
                     .backing = g_ascii_strtoull(rest[2], NULL, 10)};
    region.flags = (access[0] == 'r') * REGION_READ | (access[1] == 'w') * REGION_WRITE |
                   (access[2] == 'x') * REGION_EXECUTE | (access[3] == 's') * REGION_SHARED;
    if (region.backing && !(region.flags & (REGION_WRITE | REGION_SHARED)))
        region.flags |= REGION_PRISTINE;
    if (!g_hash_table_contains(file_numbers, line))
        g_hash_table_insert(file_numbers, g_strdup(line),
                            GUINT_TO_POINTER(FILE_FIRST + g_hash_table_size(file_numbers)));
    region.file = GPOINTER_TO_UINT(g_hash_table_lookup(file_numbers, line));
    return region;
}

void host_use_process(pid_t pid)
{
    if (!file_numbers)
        file_numbers = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        g_error("cannot read %s", path);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", MAX_MAPPINGS);
    for (mapping_count = 0; lines[mapping_count]; mapping_count++)
        mappings[mapping_count] = parse_mapping(lines[mapping_count]);
    memset(reads, 0, sizeof reads);
    process = pid;
}

Region *host_region(u64 address)
{
    for (size_t i = 0; i < mapping_count; i++) {
        if (address >= mappings[i].start && address < mappings[i].end)
            return &mappings[i];
    }
    return NULL;
}

unsigned host_reads_in(const Region *region)
{
    return reads[region - mappings];
}

bool thread_read(void *to, u32 size, u64 address)
{
    reads[host_region(address) - mappings]++;
    return process_vm_readv(process, &(struct iovec){to, size}, 1, &(struct iovec){(void *)address, size}, 1, 0) ==
           size;
}

int space_look_up(Space *space, u64 address)
{
    const Region *region = host_region(address);
    space->found = region ? *region : (Region){.start = address, .end = address + 1};
    return true;
}

int space_is_steady(G_GNUC_UNUSED Space *space)
{
    return true;
}

int space_name_file(G_GNUC_UNUSED const Space *space, G_GNUC_UNUSED Region *region)
{
    g_error("every mapping has its number already");
}

unsigned long long *host_register(struct user_regs_struct *regs, unsigned number)
{
    unsigned long long *const all[] = {
        &regs->rax, &regs->rcx, &regs->rdx, &regs->rbx, &regs->rsp, &regs->rbp, &regs->rsi, &regs->rdi,
        &regs->r8,  &regs->r9,  &regs->r10, &regs->r11, &regs->r12, &regs->r13, &regs->r14, &regs->r15,
    };
    return all[number];
}

void host_reset(Machine *m, const struct user_regs_struct *regs)
{
    struct user_regs_struct copy = *regs;
    for (unsigned i = 0; i < 16; i++)
        m->reg[i].value = *host_register(&copy, i);
    m->reg[REG_IP].value = regs->rip;
    m->fs_base = regs->fs_base;
    m->odd_float_mode = false;
    m->space.count = 0;
    lookahead_reset(m, regs->eflags);
}

u64 host_address(Location location)
{
    for (size_t i = 0; i < mapping_count; i++) {
        if (mappings[i].file == LOCATION_FILE(location))
            return mappings[i].start + LOCATION_OFFSET(location);
    }
    return 0;
}
