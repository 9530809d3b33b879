#include "sampler/runtimes/notes.h"

enum { GENERATION_BYTES = 6 << 20, OVERHEAD_BYTES = 96 };

/* Stacks on their way may still need the last generation. */
struct Notes {
    GHashTable *current, *last; /* key to GByteArray */
    size_t bytes;               /* in the current one */
};

static GHashTable *generation_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_byte_array_unref);
}

Notes *notes_new(void)
{
    return g_memdup2(&(Notes){.current = generation_new(), .last = generation_new()}, sizeof(Notes));
}

void notes_free(Notes *notes)
{
    if (!notes)
        return;
    g_hash_table_unref(notes->current);
    g_hash_table_unref(notes->last);
    g_free(notes);
}

static GByteArray *find(const Notes *notes, uint64_t key)
{
    GByteArray *note = g_hash_table_lookup(notes->current, GSIZE_TO_POINTER(key));
    return note ? note : g_hash_table_lookup(notes->last, GSIZE_TO_POINTER(key));
}

bool notes_add(Notes *notes, const NoteRecord *record)
{
    gpointer key = GSIZE_TO_POINTER(record->key);
    if (record->offset == 0 && !g_hash_table_contains(notes->current, key)) {
        g_hash_table_insert(notes->current, key, g_byte_array_new());
        notes->bytes += OVERHEAD_BYTES;
    }
    /* Two CPUs can send one note at once, and one that was sent before can come again. */
    GByteArray *note = find(notes, record->key);
    if (note && note->len == record->offset) {
        g_byte_array_append(note, record->bytes, record->size);
        notes->bytes += (size_t)record->size * 3 / 2; /* an array's room is a power of two */
    }
    if (notes->bytes < GENERATION_BYTES)
        return false;
    g_hash_table_unref(notes->last);
    *notes = (Notes){.current = generation_new(), .last = notes->current};
    return true;
}

const GByteArray *notes_find(const Notes *notes, uint64_t key)
{
    return find(notes, key);
}
