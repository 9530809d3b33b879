#include <stored_profile.pb-c.h>
#include <string.h>

#include "pgo/model.h"
#include "pgo/name_table.h"
#include "wire/frame.h"

enum { STORED_VERSION = 1, STORED_MAX_BYTES = 1 << 30 };

/* A scope's lines and calls are the next line_count and call_count rows of their tables. */
typedef struct {
    uint64_t depth, function, offset, discriminator, start_line, columns, checksum, head, total, line_count, call_count;
} ScopeRow;

typedef struct {
    uint64_t offset, discriminator, count, columns;
} LineRow;

typedef struct {
    uint64_t offset, discriminator, callee, count;
} CallRow;

typedef struct {
    uint64_t name, function, total, size, caller, calls;
} SymbolRow;

#define WIDTH(row) (sizeof(row) / sizeof(uint64_t))

typedef struct {
    const NameTable *names;
    GArray *scopes, *lines, *calls; /* uint64_t */
} Encoder;

static void encode_scope(Encoder *encoder, const ProfileScope *scope, uint64_t depth)
{
    ScopeRow own = {
        .depth = depth,
        .function = name_table_number(encoder->names, scope->function),
        .offset = scope->at.offset,
        .discriminator = scope->at.discriminator,
        .start_line = scope->start_line,
        .columns = scope->columns,
        .checksum = scope->checksum,
        .head = scope->head,
        .total = scope->total,
        .line_count = scope->lines->len,
        .call_count = scope->calls->len,
    };
    g_array_append_vals(encoder->scopes, &own, WIDTH(own));
    EACH_ITEM (const ProfileLine, line, scope->lines) {
        LineRow row = {line->at.offset, line->at.discriminator, line->count, line->columns};
        g_array_append_vals(encoder->lines, &row, WIDTH(row));
    }
    EACH_ITEM (const ProfileCall, call, scope->calls) {
        CallRow row = {call->at.offset, call->at.discriminator, name_table_number(encoder->names, call->callee),
                       call->count};
        g_array_append_vals(encoder->calls, &row, WIDTH(row));
    }
    EACH_INLINED (child, scope)
        encode_scope(encoder, child, depth + 1);
}

static void lend_table(GArray *table, uint64_t **values, size_t *length)
{
    *values = (uint64_t *)table->data;
    *length = table->len;
}

GBytes *profile_encode(const Profile *profile)
{
    g_autoptr(NameTable) names = name_table_new(profile, true);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < names->names->len; i++)
        g_string_append_c(g_string_append(text, names->names->pdata[i]), '\0');

    g_autoptr(GArray) scopes = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(uint64_t));
    EACH_VALUE (const ProfileScope, function, profile->functions)
        encode_scope(&(Encoder){names, scopes, lines, calls}, function, 0);
    EACH_VALUE (const ProfileSymbol, symbol, profile->symbols) {
        SymbolRow row = {name_table_number(names, symbol->name),
                         name_table_number(names, symbol->function),
                         symbol->total,
                         symbol->size,
                         name_table_number(names, symbol->caller),
                         symbol->calls};
        g_array_append_vals(symbols, &row, WIDTH(row));
    }

    Stored__Profile message = STORED__PROFILE__INIT;
    message.version = STORED_VERSION;
    message.machine = profile->flavor.machine;
    message.scheme = profile->flavor.scheme;
    message.gcc_major = profile->flavor.gcc_major;
    message.range_ns = profile->range_ns;
    message.point_ns = profile->point_ns;
    message.names = (ProtobufCBinaryData){text->len, (uint8_t *)text->str};
    lend_table(scopes, &message.scopes, &message.n_scopes);
    lend_table(lines, &message.lines, &message.n_lines);
    lend_table(calls, &message.calls, &message.n_calls);
    lend_table(symbols, &message.symbols, &message.n_symbols);
    return frame_pack(&message.base);
}

/* Takes the rows off the message's tables as it reads them. */
typedef struct {
    Stored__Profile *message;
    Profile *profile;
    GPtrArray *names;
} Decoder;

static bool take_row(uint64_t **values, size_t *length, void *row, size_t width)
{
    if (*length < width)
        return false;
    memcpy(row, *values, width * sizeof(uint64_t));
    *values += width;
    *length -= width;
    return true;
}

#define TAKE_ROW(decoder, table, row)                                                                                  \
    take_row(&(decoder)->message->table, &(decoder)->message->n_##table, &(row), WIDTH(row))

static bool decode_names(Decoder *decoder)
{
    ProtobufCBinaryData names = decoder->message->names;
    if (names.len && names.data[names.len - 1])
        return false;
    for (size_t at = 0; at < names.len; at += strlen((char *)names.data + at) + 1)
        g_ptr_array_add(decoder->names, (char *)profile_intern(decoder->profile, (char *)names.data + at));
    return true;
}

static const char *name_at(const Decoder *decoder, uint64_t number)
{
    return number < decoder->names->len ? decoder->names->pdata[number] : NULL;
}

static Location location_from(uint64_t offset, uint64_t discriminator)
{
    return (Location){offset & OFFSET_MASK, (uint32_t)discriminator};
}

static bool decode_body(Decoder *decoder, const ScopeRow *own, ProfileScope *scope)
{
    scope->start_line = (uint32_t)own->start_line;
    scope->columns = own->columns;
    scope->checksum = own->checksum;
    scope->head = own->head;
    scope->total = own->total;
    if (!scope->lines->len && own->line_count <= decoder->message->n_lines / WIDTH(LineRow)) {
        g_array_unref(scope->lines);
        scope->lines = g_array_sized_new(false, false, sizeof(ProfileLine), own->line_count);
    }
    for (uint64_t i = 0; i < own->line_count; i++) {
        LineRow row;
        if (!TAKE_ROW(decoder, lines, row))
            return false;
        Location at = location_from(row.offset, row.discriminator);
        *scope_line(scope, at) = (ProfileLine){at, row.count, row.columns};
    }
    for (uint64_t i = 0; i < own->call_count; i++) {
        CallRow row;
        if (!TAKE_ROW(decoder, calls, row) || !name_at(decoder, row.callee))
            return false;
        scope_add_call(scope, location_from(row.offset, row.discriminator), name_at(decoder, row.callee), row.count);
    }
    return true;
}

static bool decode_scopes(Decoder *decoder)
{
    ProfileScope *path[SYM_MAX_FRAMES];
    size_t path_length = 0;
    ScopeRow row;
    while (TAKE_ROW(decoder, scopes, row)) {
        const char *function = name_at(decoder, row.function);
        if (!function || row.depth > path_length || row.depth >= SYM_MAX_FRAMES)
            return false;
        path[row.depth] =
            row.depth ? scope_inlined(path[row.depth - 1], location_from(row.offset, row.discriminator), function)
                      : profile_function(decoder->profile, function);
        path_length = row.depth + 1;
        if (!decode_body(decoder, &row, path[row.depth]))
            return false;
    }
    return true;
}

static bool decode_symbols(Decoder *decoder)
{
    SymbolRow row;
    while (TAKE_ROW(decoder, symbols, row)) {
        ProfileSymbol symbol = {name_at(decoder, row.name),
                                name_at(decoder, row.function),
                                row.total,
                                row.size,
                                name_at(decoder, row.caller),
                                row.calls};
        if (!symbol.name || !symbol.function || !symbol.caller)
            return false;
        profile_add_symbol(decoder->profile, &symbol, 1);
    }
    return true;
}

Profile *profile_decode(GBytes *bytes, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Stored__Profile *message = frame_unpack(bytes, &stored__profile__descriptor, STORED_MAX_BYTES, arena, error);
    if (!message) {
        g_prefix_error(error, "cannot read a stored profile: ");
        return NULL;
    }
    if (message->version > STORED_VERSION) {
        error_set(error, ANNEAL_ERROR_INVALID, "upgrade anneal", "a newer release stored this profile");
        return NULL;
    }
    g_autoptr(Profile) profile = profile_new((ProfileFlavor){message->machine, message->scheme, message->gcc_major});
    profile->range_ns = message->range_ns;
    profile->point_ns = message->point_ns;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    Decoder decoder = {message, profile, names};
    if (!message->version || message->scheme >= SCHEME_KINDS || !decode_names(&decoder) || !decode_scopes(&decoder) ||
        !decode_symbols(&decoder) || message->n_scopes || message->n_lines || message->n_calls || message->n_symbols) {
        error_set(error, ANNEAL_ERROR_INVALID, NULL, "cannot read a stored profile: its tables do not fit together");
        return NULL;
    }
    return g_steal_pointer(&profile);
}
