#include "wire/columns.h"

#include <limits.h>
#include <string.h>

enum { MORE = 0x80, PAYLOAD = 0x7f, PAYLOAD_BITS = 7 };

/* A repeated field is a count followed by a pointer, and so takes the same place as bytes do. */
G_STATIC_ASSERT(offsetof(ProtobufCBinaryData, len) == 0 && offsetof(ProtobufCBinaryData, data) == sizeof(size_t));

static bool is_column(const ProtobufCFieldDescriptor *field)
{
    return field->label == PROTOBUF_C_LABEL_REPEATED && field->offset == field->quantifier_offset + sizeof(size_t) &&
           (field->type == PROTOBUF_C_TYPE_UINT32 || field->type == PROTOBUF_C_TYPE_SINT32 ||
            field->type == PROTOBUF_C_TYPE_UINT64 || field->type == PROTOBUF_C_TYPE_SINT64);
}

static const ProtobufCMessageDescriptor *find_view(GHashTable *views, const ProtobufCMessageDescriptor *type)
{
    ProtobufCMessageDescriptor *view = g_hash_table_lookup(views, type);
    if (view)
        return view;
    ProtobufCFieldDescriptor *fields = g_memdup2(type->fields, type->n_fields * sizeof *fields);
    view = g_memdup2(type, sizeof *type);
    view->fields = fields;
    view->message_init = NULL; /* it would mark messages as being of the type itself */
    g_hash_table_insert(views, (void *)type, view);
    for (ProtobufCFieldDescriptor *field = fields; field < fields + type->n_fields; field++) {
        if (field->type == PROTOBUF_C_TYPE_MESSAGE)
            field->descriptor = find_view(views, field->descriptor);
        else if (is_column(field))
            *field = (ProtobufCFieldDescriptor){field->name, field->id, PROTOBUF_C_LABEL_NONE, PROTOBUF_C_TYPE_BYTES,
                                                .offset = field->quantifier_offset};
    }
    return view;
}

const ProtobufCMessageDescriptor *columns_view_of(const ProtobufCMessageDescriptor *type)
{
    static GMutex lock;
    static GHashTable *views;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!views)
        views = g_hash_table_new(NULL, NULL);
    return find_view(views, type);
}

static inline void put(void *values, size_t index, uint64_t value, bool is_wide, bool is_signed)
{
    value = is_signed ? value >> 1 ^ -(value & 1) : value;
    if (is_wide)
        ((uint64_t *)values)[index] = value;
    else
        ((uint32_t *)values)[index] = (uint32_t)value;
}

/* Returns how many there were, or 0 if one is too long. The last byte ends a varint. Inlined once for each type. */
G_ALWAYS_INLINE static inline size_t read_varints(const uint8_t *at, const uint8_t *end, void *values, bool is_wide,
                                                  bool is_signed)
{
    size_t count = 0;
    while (at < end) {
        uint64_t word;
        if (end - at >= (ptrdiff_t)sizeof word) {
            /* Takes the run of one-byte numbers that the next eight bytes begin with, by writing all eight. */
            memcpy(&word, at, sizeof word);
            uint64_t continued = GUINT64_FROM_LE(word) & UINT64_MAX / UINT8_MAX * MORE;
#pragma GCC unroll 8
            for (size_t i = 0; i < sizeof word; i++)
                put(values, count + i, at[i], is_wide, is_signed);
            size_t run = continued ? (size_t)__builtin_ctzll(continued) / CHAR_BIT : sizeof word;
            count += run;
            at += run;
            if (!continued)
                continue;
        }
        do {
            uint64_t value = *at & PAYLOAD;
            for (unsigned shift = PAYLOAD_BITS; *at++ & MORE; shift += PAYLOAD_BITS) {
                if (shift >= 64)
                    return 0;
                value |= (uint64_t)(*at & PAYLOAD) << shift;
            }
            put(values, count++, value, is_wide, is_signed);
        } while (at < end && *at & MORE);
    }
    return count;
}

static bool decode_column(ProtobufCBinaryData *column, ProtobufCType type, ProtobufCAllocator *allocator)
{
    if (!column->len)
        return true;
    const uint8_t *at = column->data, *end = at + column->len;
    bool is_wide = type == PROTOBUF_C_TYPE_UINT64 || type == PROTOBUF_C_TYPE_SINT64;
    void *values = allocator->alloc(allocator->allocator_data, column->len * (is_wide ? 8 : 4));
    if (!values || end[-1] & MORE)
        return false;
    column->data = values;
    column->len = type == PROTOBUF_C_TYPE_UINT32   ? read_varints(at, end, values, false, false)
                  : type == PROTOBUF_C_TYPE_SINT32 ? read_varints(at, end, values, false, true)
                  : type == PROTOBUF_C_TYPE_UINT64 ? read_varints(at, end, values, true, false)
                                                   : read_varints(at, end, values, true, true);
    return column->len > 0;
}

bool columns_decode(ProtobufCMessage *message, const ProtobufCMessageDescriptor *type, ProtobufCAllocator *allocator)
{
    message->descriptor = type;
    for (const ProtobufCFieldDescriptor *field = type->fields; field < type->fields + type->n_fields; field++) {
        void *member = (char *)message + field->offset, *quantifier = (char *)message + field->quantifier_offset;
        if (is_column(field) && !decode_column(quantifier, field->type, allocator))
            return false;
        if (field->type != PROTOBUF_C_TYPE_MESSAGE)
            continue;
        bool is_repeated = field->label == PROTOBUF_C_LABEL_REPEATED;
        ProtobufCMessage **parts = is_repeated ? *(ProtobufCMessage ***)member : member;
        for (size_t i = 0; i < (is_repeated ? *(size_t *)quantifier : parts[0] != NULL); i++)
            if (!columns_decode(parts[i], field->descriptor, allocator))
                return false;
    }
    return true;
}
