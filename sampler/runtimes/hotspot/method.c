#include "sampler/runtimes/hotspot/method.h"

#include "sampler/runtimes/hotspot/streams.h"

enum { HAS_LINES = 1, MAX_LINES_BYTES = 1 << 16, MAX_NAME_BYTES = 400 };

typedef struct {
    HotSpotSymbol identity;
    char text[MAX_NAME_BYTES + 1];
} Symbol;

/* What the fingerprint covers, and the objects on the way to it. */
typedef struct {
    uint64_t const_method_address, pool_address;
    JvmObject const_method, pool;
    Symbol name, class_name;
    uint64_t fingerprint;
} Identity;

/* place holds the Symbol's address. */
static bool read_symbol(const Jvm *jvm, uint64_t place, Symbol *symbol)
{
    uint64_t address, first_word;
    uint16_t length;
    if (!jvm_read_word(jvm, place, &address) || !jvm_read_word(jvm, address, &first_word) ||
        !jvm_read(jvm, address + jvm->symbol_length, &length, sizeof length))
        return false;
    symbol->identity = (HotSpotSymbol){address, first_word};
    length = MIN(length, MAX_NAME_BYTES);
    symbol->text[length] = '\0';
    return length && jvm_read(jvm, address + jvm->symbol_body, symbol->text, length);
}

static bool read_constant(const Jvm *jvm, const Identity *identity, uint64_t index, Symbol *symbol)
{
    return index && read_symbol(jvm, identity->pool_address + jvm->facts.pool_size + index * sizeof(uint64_t), symbol);
}

static bool identify(const Jvm *jvm, uint64_t address, Identity *identity)
{
    const HotSpotFacts *facts = &jvm->facts;
    if (!jvm_read_word(jvm, address + facts->const_method, &identity->const_method_address) ||
        !jvm_read(jvm, identity->const_method_address, &identity->const_method, facts->const_method_size))
        return false;
    identity->pool_address = jvm_field(&identity->const_method, facts->pool, 8);
    if (!jvm_read(jvm, identity->pool_address, &identity->pool, facts->pool_size) ||
        !read_constant(jvm, identity, jvm_field(&identity->const_method, facts->name_index, 2), &identity->name) ||
        !read_symbol(jvm, jvm_field(&identity->pool, facts->pool_holder, 8) + facts->class_name, &identity->class_name))
        return false;
    identity->fingerprint = hotspot_fingerprint(address, jvm_field(&identity->const_method, facts->code_size, 2),
                                                identity->name.identity, identity->class_name.identity);
    return true;
}

/* The table follows the bytecodes, and other tables follow it. Returns NULL if there is none. */
static uint8_t *read_lines(const Jvm *jvm, const Identity *identity, size_t *size)
{
    const JvmObject *object = &identity->const_method;
    uint64_t start = jvm->facts.const_method_size + jvm_field(object, jvm->facts.code_size, 2);
    uint64_t end = jvm_field(object, jvm->const_method_words, 4) * sizeof(uint64_t);
    *size = 0;
    if (!(jvm_field(object, jvm->const_method_flags, 1) & HAS_LINES) || end <= start)
        return NULL;
    size_t room = MIN(end - start, MAX_LINES_BYTES);
    g_autofree uint8_t *lines = g_malloc(room);
    if (!jvm_read(jvm, identity->const_method_address + start, lines, room))
        return NULL;
    Cursor table = cursor_new(lines, room);
    jvm_stream_line(&table, jvm->version, 0);
    *size = cursor_offset(&table);
    return g_steal_pointer(&lines);
}

/* A hidden class's name ends in its address, and a lambda's may have a serial number. Both differ from run to run. */
static void tidy_class_name(char *name)
{
    static const char lambda[] = "$$Lambda";
    char *end = strstr(name, "+0x");
    if (end) {
        char *mark = g_strrstr(name, lambda);
        *(mark ? mark + strlen(lambda) : end) = '\0';
    }
    g_strdelimit(name, "/", '.');
}

JavaMethod *java_method_read(const Jvm *jvm, uint64_t address)
{
    Identity identity = {0};
    Symbol file;
    if (!identify(jvm, address, &identity))
        return NULL;
    if (!read_constant(jvm, &identity, jvm_field(&identity.pool, jvm->source_file_index, 2), &file))
        file.text[0] = '\0';
    size_t lines_size;
    g_autofree uint8_t *lines = read_lines(jvm, &identity, &lines_size);
    tidy_class_name(identity.class_name.text);
    g_autofree char *function = g_strconcat(identity.class_name.text, ".", identity.name.text, NULL);

    size_t size = sizeof(JavaMethod) + lines_size + strlen(function) + 1 + strlen(file.text) + 1;
    JavaMethod *method = g_malloc(size);
    *method = (JavaMethod){.fingerprint = identity.fingerprint, .lines_size = lines_size, .size = size};
    if (lines)
        memcpy(method->lines, lines, lines_size);
    char *text = (char *)method->lines + lines_size;
    method->function = text;
    text = g_stpcpy(text, function) + 1;
    method->file = text;
    g_stpcpy(text, file.text);
    return method;
}

bool java_method_is_at(const JavaMethod *method, const Jvm *jvm, uint64_t address)
{
    Identity identity = {0};
    return identify(jvm, address, &identity) && identity.fingerprint == method->fingerprint;
}

uint32_t java_method_line(const JavaMethod *method, const Jvm *jvm, uint32_t bytecode_index)
{
    Cursor table = cursor_new(method->lines, method->lines_size);
    return jvm_stream_line(&table, jvm->version, bytecode_index);
}
