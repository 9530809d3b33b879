/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#include "../records.h"
#include "dispatch.h"

enum { KNOWN_KEYS = 32768, LATEST_KEYS = 256 };
/* One process must not fill the ring buffer that all share. */
enum { MAX_NOTED_BYTES = 4 * NOTE_MAX_BYTES };

/* By file number. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, MAX_RUNTIME_FILES);
    __type(key, u32);
    __type(value, RuntimeFacts);
} runtime_files SEC(".maps");

/* By process key. The sampler deletes an entry to have its process announced again. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_RUNTIME_PROCESSES);
    __type(key, u64);
    __type(value, RuntimeFacts);
} runtime_processes SEC(".maps");

/* Each key has one place, where it may push out another. An LRU map takes a lock, which is not safe in an NMI. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, KNOWN_KEYS);
    __type(key, u32);
    __type(value, u64);
} runtime_known SEC(".maps");

/* Those that this CPU last found there. They lie close together, and so are far more likely to be in its caches. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, u32);
    __type(value, u64[LATEST_KEYS]);
} runtime_latest SEC(".maps");

/* The sampler raises it to have every note sent again. */
__u64 note_generation;

static const RuntimeFacts no_facts;

INLINE void activate(RuntimeWalk *walk, const RuntimeFacts *facts)
{
    u64 kind = wrap(facts->runtime, 8);
    if (kind >= RUNTIMES || facts->state != FACTS_READY || !(walk->wanted >> kind & 1))
        return;
    bpf_probe_read_kernel(&walk->facts[kind], sizeof *facts, facts);
    if (!(walk->active >> kind & 1))
        __builtin_memset(walk->state[kind], 0, sizeof walk->state[kind]);
    walk->active |= 1 << kind;
}

GLOBAL int runtimes_begin(Unwinder *u)
{
    if (!u)
        return 0;
    RuntimeWalk *walk = &u->runtime;
    u64 key = walk->process;
    walk->active = walk->frames = walk->file = walk->noted_bytes = 0;
    const RuntimeFacts *facts = walk->wanted ? bpf_map_lookup_elem(&runtime_processes, &key) : NULL;
    walk->is_announced = facts != NULL;
    if (facts)
        activate(walk, facts);
    return 0;
}

GLOBAL int runtimes_announce(u64 process, u32 wanted)
{
    ProcessRecord record = {RECORD_PROCESS, files_visible_pid(), process, wanted, 0};
    if (bpf_map_update_elem(&runtime_processes, &record.process, &no_facts, BPF_NOEXIST) == 0 &&
        bpf_ringbuf_output(&records, &record, sizeof record, BPF_RB_FORCE_WAKEUP))
        bpf_map_delete_elem(&runtime_processes, &record.process);
    return 0;
}

GLOBAL int runtimes_enter_file(Unwinder *u)
{
    if (!u)
        return 0;
    RuntimeWalk *walk = &u->runtime;
    u32 file = walk->file = LOCATION_FILE(u->location);
    if (!walk->wanted)
        return 0;
    const RuntimeFacts *facts = bpf_map_lookup_elem(&runtime_files, &file);
    if (facts)
        activate(walk, facts);
    if (!walk->is_announced && (file == FILE_ANONYMOUS || (facts && facts->state == FACTS_ATTACH))) {
        walk->is_announced = true;
        runtimes_announce(walk->process, walk->wanted);
    }
    return 0;
}

/* A process can point anywhere, and a device's memory must never be read. */
INLINE bool may_read(Unwinder *u, u64 address, u64 size)
{
    const Region *region = &u->space.regions[wrap(u->runtime.region, SPACE_MAX_REGIONS)];
    if (u->runtime.region >= u->space.count || address - region->start >= region->end - region->start) {
        /* A heap can be in more mappings than there is room for, and the rest of the walk needs room too. */
        if (u->space.count >= SPACE_MAX_REGIONS / 2)
            u->space.count = 0;
        u->runtime.region = space_find(&u->space, address);
        region = &u->space.regions[wrap(u->runtime.region, SPACE_MAX_REGIONS)];
    }
    return u->runtime.region < SPACE_MAX_REGIONS && size <= region->end - address &&
           (region->flags & (REGION_READ | REGION_OPAQUE)) == REGION_READ;
}

GLOBAL int runtime_read(Unwinder *u, u64 address, u32 size)
{
    if (!u || !may_read(u, address, size))
        return false;
    u64 checked = wrap(size, 2 * (u64)RUNTIME_READ_BYTES);
    return checked <= RUNTIME_READ_BYTES && thread_read(u->runtime.read.bytes, checked, address);
}

INLINE u64 *place_of(u64 key)
{
    u32 index = key % KNOWN_KEYS;
    return bpf_map_lookup_elem(&runtime_known, &index);
}

GLOBAL int runtime_is_known(u64 key)
{
    u64 mark = key + note_generation, *latest = bpf_map_lookup_elem(&runtime_latest, &(u32){0});
    if (!latest)
        return false;
    latest += wrap(key, LATEST_KEYS);
    if (*latest == mark)
        return true;
    const u64 *place = place_of(key);
    if (!place || *place != mark)
        return false;
    *latest = mark;
    return true;
}

GLOBAL int runtime_mark_known(u64 key)
{
    u64 *place = place_of(key);
    if (place)
        *place = key + note_generation;
    return 0;
}

typedef struct {
    NoteRecord *note;
    u64 address, left;
} Sending;

static long send_part(u64 index, void *context)
{
    Sending *sending = context;
    NoteRecord *note = sending->note;
    u64 size = wrap(sending->left < NOTE_PART_BYTES ? sending->left : NOTE_PART_BYTES, 2 * (u64)NOTE_PART_BYTES);
    note->offset = index * NOTE_PART_BYTES;
    note->size = size;
    if (size > NOTE_PART_BYTES || !thread_read(note->bytes, size, sending->address + note->offset) ||
        !records_send(note, offsetof(NoteRecord, bytes) + size, sizeof *note))
        return 1;
    sending->left -= size;
    if (sending->left)
        return 0;
    return 1;
}

GLOBAL int runtime_send_note(Unwinder *u, u64 key, u64 address, u64 size)
{
    if (!u || u->runtime.noted_bytes >= MAX_NOTED_BYTES || !may_read(u, address, size))
        return false;
    u->runtime.note.kind = RECORD_NOTE;
    u->runtime.note.key = key;
    Sending sending = {&u->runtime.note, address, size < NOTE_MAX_BYTES ? size : NOTE_MAX_BYTES};
    u->runtime.noted_bytes += sending.left;
    repeat(NOTE_MAX_BYTES / NOTE_PART_BYTES, send_part, &sending);
    return sending.left == 0;
}

GLOBAL int runtime_hurry(u64 key)
{
    if (runtime_is_known(key))
        return 0;
    runtime_mark_known(key);
    void *nothing = bpf_ringbuf_reserve(&records, sizeof(u64), 0);
    if (nothing)
        bpf_ringbuf_discard(nothing, BPF_RB_FORCE_WAKEUP);
    return 0;
}
