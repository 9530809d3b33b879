/* What has no constant in layout.c is from V8's src/objects/{string,script,scope-info}.tq. */
#include "sampler/runtimes/v8/heap.h"

#include <string.h>

enum { FIRST_NON_STRING = 128, STRING_FORM_MASK = 7, STRING_IS_ONE_BYTE = 8, STRING_IS_UNCACHED = 16 };
enum { STRING_FLAT = 0, STRING_JOINED = 1, STRING_EXTERNAL = 2, STRING_SLICED = 3, STRING_THIN = 5 };
/* Words of a string, of a script and of a scope. */
enum { STRING_LENGTH = 1, STRING_FIRST = 2, STRING_SECOND = 3, STRING_WORDS };
enum { SCRIPT_SOURCE = 1, SCRIPT_NAME = 2, SCRIPT_LINE_OFFSET = 3, SCRIPT_ID = 8, SCRIPT_WORDS };
enum { SCOPE_FLAGS = 1, SCOPE_LOCALS = 3, SCOPE_START = 4, SCOPE_WORDS };
enum { SCOPE_HAS_NAME = 3 << 12, SCOPE_HAS_INFERRED_NAME = 1 << 14, SCOPE_MAX_INLINE_NAMES = 74 };

enum { MAX_NAME_CHARS = 512, MAX_STRING_PARTS = 128 };
/* A source is read a part at a time, and only its counts of lines are kept. */
enum { PART_CHARS = 8192, MAX_SOURCE_PARTS = 2048, MAX_PARTS_A_PROCESS = 32768, MAX_SCRIPTS = 1024 };

enum { MAX_MAPS = 256 };

typedef struct {
    char *name;    /* NULL if it could not be read */
    GArray *lines; /* uint32_t: the line ends before each part of its source */
} Script;

struct V8Heap {
    V8Layout layout;
    V8Reader *read;
    void *source;
    GHashTable *types;   /* a map to its type, for those that never move */
    GHashTable *scripts; /* a fingerprint to Script */
    unsigned parts_read;
};

static void script_free(gpointer data)
{
    Script *script = data;
    g_free(script->name);
    g_array_unref(script->lines);
    g_free(script);
}

V8Heap *v8_heap_new(const V8Layout *layout, V8Reader *read, void *source)
{
    V8Heap heap = {
        *layout, read, source, g_hash_table_new(NULL, NULL), g_hash_table_new_full(NULL, NULL, NULL, script_free), 0};
    return g_memdup2(&heap, sizeof heap);
}

void v8_heap_free(V8Heap *heap)
{
    if (!heap)
        return;
    g_hash_table_unref(heap->types);
    g_hash_table_unref(heap->scripts);
    g_free(heap);
}

/* A small integer fills a word's upper half. */
static int32_t small_integer(uint64_t word)
{
    return (int32_t)(word >> 32);
}

/* Or -1. The maps of the types that we look for lie in V8's read-only space. */
static int type_of(const V8Heap *heap, uint64_t map)
{
    gpointer known;
    if (g_hash_table_lookup_extended(heap->types, GSIZE_TO_POINTER(map), NULL, &known))
        return GPOINTER_TO_INT(known);
    uint16_t type;
    if (!(map & V8_TAG) || !heap->read(heap->source, map - V8_TAG + V8_MAP_TYPE, &type, sizeof type))
        return -1;
    const V8Layout *layout = &heap->layout;
    bool is_lasting = type < FIRST_NON_STRING || type == layout->facts.shared_type || type == layout->scope_type ||
                      type == layout->script_type;
    if (is_lasting && g_hash_table_size(heap->types) < MAX_MAPS)
        g_hash_table_insert(heap->types, GSIZE_TO_POINTER(map), GINT_TO_POINTER(type));
    return type;
}

/* Reads the object's first words, and returns its type or -1. */
static int read_object(const V8Heap *heap, uint64_t pointer, uint64_t *words, size_t count)
{
    bool ok = pointer & V8_TAG && heap->read(heap->source, pointer - V8_TAG, words, count * sizeof *words);
    return ok ? type_of(heap, words[0]) : -1;
}

typedef struct {
    uint64_t pointer, words[STRING_WORDS];
    int type;
    uint32_t length;
} String;

static bool open_string(const V8Heap *heap, uint64_t pointer, String *string)
{
    string->pointer = pointer;
    string->type = read_object(heap, pointer, string->words, STRING_FIRST);
    if (string->type < 0 || string->type >= FIRST_NON_STRING)
        return false;
    string->length = string->words[STRING_LENGTH] >> 32;
    int form = string->type & STRING_FORM_MASK;
    size_t more = form == STRING_FLAT ? 0 : form == STRING_THIN ? 1 : 2;
    return !more || heap->read(heap->source, pointer - V8_TAG + STRING_FIRST * sizeof(uint64_t),
                               &string->words[STRING_FIRST], more * sizeof(uint64_t));
}

static bool copy_flat(const V8Heap *heap, const String *string, uint64_t chars, uint32_t from, uint32_t count,
                      gunichar2 *to)
{
    if (!(string->type & STRING_IS_ONE_BYTE))
        return heap->read(heap->source, chars + (uint64_t)from * sizeof *to, to, count * sizeof *to);
    uint8_t latin1[PART_CHARS];
    if (!heap->read(heap->source, chars + from, latin1, count))
        return false;
    for (uint32_t i = 0; i < count; i++)
        to[i] = latin1[i];
    return true;
}

/* A string can be a part of another, or two others joined. This moves to the flat one that holds *from, and cuts *count
 * to what that has of them. Each step takes one from *budget. */
static bool descend(const V8Heap *heap, String *string, uint32_t *from, uint32_t *count, unsigned *budget)
{
    for (; *budget && *from < string->length; --*budget) {
        *count = MIN(*count, string->length - *from);
        int form = string->type & STRING_FORM_MASK;
        if (form == STRING_FLAT || form == STRING_EXTERNAL)
            return true;
        uint64_t second = form == STRING_THIN ? 0 : string->words[STRING_SECOND];
        if (!open_string(heap, string->words[STRING_FIRST], string))
            return false;
        if (form == STRING_SLICED) {
            *from += small_integer(second);
        } else if (form == STRING_JOINED && *from >= string->length) {
            *from -= string->length;
            if (!open_string(heap, second, string))
                return false;
        }
    }
    return false;
}

/* At most PART_CHARS. */
static bool copy_chars(const V8Heap *heap, const String *whole, uint32_t from, uint32_t count, gunichar2 *to)
{
    unsigned budget = MAX_STRING_PARTS;
    for (uint32_t done = 0, taken; done < count; done += taken) {
        String part = *whole;
        uint32_t at = from + done;
        taken = count - done;
        if (!descend(heap, &part, &at, &taken, &budget))
            return false;
        bool is_external = (part.type & STRING_FORM_MASK) == STRING_EXTERNAL;
        uint64_t chars =
            is_external ? part.words[STRING_SECOND] : part.pointer - V8_TAG + STRING_FIRST * sizeof(uint64_t);
        if ((is_external && part.type & STRING_IS_UNCACHED) || !copy_flat(heap, &part, chars, at, taken, to + done))
            return false;
    }
    return true;
}

/* As UTF-8: the start of a long one, or its end. "" if the word is no string, and NULL if it is one that is unreadable.
 */
static char *read_text(const V8Heap *heap, uint64_t word, bool keeps_end)
{
    String string = {0};
    if (!open_string(heap, word, &string))
        return !(word & V8_TAG) || string.type >= FIRST_NON_STRING ? g_strdup("") : NULL;
    gunichar2 chars[MAX_NAME_CHARS];
    uint32_t count = MIN(string.length, MAX_NAME_CHARS);
    if (!copy_chars(heap, &string, keeps_end ? string.length - count : 0, count, chars))
        return NULL;
    return g_utf16_to_utf8(chars, count, NULL, &(glong){0}, NULL);
}

/* Or -1. */
static int count_line_ends(V8Heap *heap, const String *source, uint32_t part, uint32_t length)
{
    gunichar2 chars[PART_CHARS];
    if (!copy_chars(heap, source, part * PART_CHARS, length, chars))
        return -1;
    int ends = 0;
    for (uint32_t i = 0; i < length; i++)
        ends += chars[i] == '\n';
    return ends;
}

static Script *known_script(V8Heap *heap, const uint64_t words[SCRIPT_WORDS])
{
    gpointer key =
        GSIZE_TO_POINTER(v8_fingerprint(words[SCRIPT_SOURCE], words[SCRIPT_NAME], small_integer(words[SCRIPT_ID])));
    Script *script = g_hash_table_lookup(heap->scripts, key);
    if (!script) {
        if (g_hash_table_size(heap->scripts) == MAX_SCRIPTS)
            g_hash_table_remove_all(heap->scripts);
        script = g_new0(Script, 1);
        script->lines = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)), 1);
        g_hash_table_insert(heap->scripts, key, script);
    }
    if (!script->name)
        script->name = read_text(heap, words[SCRIPT_NAME], true);
    return script;
}

/* Or 0. V8 makes its own table of lines only when it needs one. */
static uint32_t line_at(V8Heap *heap, const uint64_t script[SCRIPT_WORDS], GArray *lines, uint32_t position)
{
    String source = {0};
    uint32_t part = position / PART_CHARS;
    if (part >= MAX_SOURCE_PARTS || !open_string(heap, script[SCRIPT_SOURCE], &source))
        return 0;
    for (; lines->len <= part; heap->parts_read++) {
        int ends =
            heap->parts_read < MAX_PARTS_A_PROCESS ? count_line_ends(heap, &source, lines->len - 1, PART_CHARS) : -1;
        if (ends < 0)
            return 0;
        uint32_t total = g_array_index(lines, uint32_t, lines->len - 1) + ends;
        g_array_append_val(lines, total);
    }
    int ends = count_line_ends(heap, &source, part, position % PART_CHARS);
    return ends < 0 ? 0 : g_array_index(lines, uint32_t, part) + ends + 1 + small_integer(script[SCRIPT_LINE_OFFSET]);
}

/* A compiled function's names are in its scope, after the variables. One that has none gets V8's guess from where it
 * was assigned. *position is where it starts in its source. */
static char *read_scope(const V8Heap *heap, uint64_t pointer, const uint64_t scope[SCOPE_WORDS], uint32_t *position)
{
    /* The flags were a small integer before they were a plain one, and then the position moved to the front. */
    uint32_t flags = (uint32_t)scope[SCOPE_FLAGS] ? (uint32_t)scope[SCOPE_FLAGS] : scope[SCOPE_FLAGS] >> 32;
    bool position_is_first = heap->layout.scope_first_local >= SCOPE_START;
    if (!(flags & SCOPE_HAS_NAME))
        return g_strdup("");
    uint64_t locals = (uint32_t)small_integer(scope[SCOPE_LOCALS]);
    uint64_t index = 1 + heap->layout.scope_first_local + locals + (locals <= SCOPE_MAX_INLINE_NAMES ? locals : 1);
    enum { NAME, NAME_SLOT, INFERRED_NAME, TAIL_WORDS = 4 };
    uint64_t tail[TAIL_WORDS] = {0};
    size_t count = INFERRED_NAME + !!(flags & SCOPE_HAS_INFERRED_NAME) + !position_is_first;
    if (!heap->read(heap->source, pointer - V8_TAG + index * sizeof *tail, tail, count * sizeof *tail))
        return NULL;
    *position = small_integer(position_is_first ? scope[SCOPE_START] : tail[count - 1]);
    g_autofree char *name = read_text(heap, tail[NAME], false);
    if (name && !*name && flags & SCOPE_HAS_INFERRED_NAME)
        return read_text(heap, tail[INFERRED_NAME], false);
    return g_steal_pointer(&name);
}

static bool read_shared(const V8Heap *heap, uint64_t pointer, uint64_t fingerprint, uint64_t *name, uint64_t *script)
{
    const V8Facts *facts = &heap->layout.facts;
    uint64_t words[V8_SHARED_BYTES / sizeof(uint64_t)];
    size_t last = facts->shared_flags / sizeof *words;
    if (read_object(heap, pointer, words, last + 1) != facts->shared_type)
        return false;
    *name = words[facts->shared_name / sizeof *words];
    *script = words[facts->shared_script / sizeof *words];
    return v8_fingerprint(*name, *script, words[last] >> 32) == fingerprint;
}

bool v8_heap_name(V8Heap *heap, uint64_t shared, uint64_t fingerprint, FrameNames *names)
{
    uint64_t name_or_scope, script_pointer, scope[SCOPE_WORDS] = {0}, script[SCRIPT_WORDS] = {0};
    if (!read_shared(heap, shared, fingerprint, &name_or_scope, &script_pointer))
        return false;
    uint32_t position = 0;
    bool has_scope = read_object(heap, name_or_scope, scope, SCOPE_WORDS) == heap->layout.scope_type;
    g_autofree char *name =
        has_scope ? read_scope(heap, name_or_scope, scope, &position) : read_text(heap, name_or_scope, false);
    /* V8's own functions have no script. */
    bool has_script = read_object(heap, script_pointer, script, SCRIPT_WORDS) == heap->layout.script_type;
    Script *known = has_script ? known_script(heap, script) : NULL;
    uint32_t line = known && has_scope ? line_at(heap, script, known->lines, position) : 0;
    /* The collector may have run meanwhile. */
    if (!name || !read_shared(heap, shared, fingerprint, &name_or_scope, &script_pointer))
        return false;
    frame_names_add(names, *name ? name : "(anonymous)", known && known->name ? known->name : "", line);
    return true;
}
