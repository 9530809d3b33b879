/* A protobuf message in one checksummed zstd frame. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/error.h"

/* Owns the memory of messages being built or unpacked, and frees it all at once. */
typedef GPtrArray Arena;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arena, g_ptr_array_unref)
Arena *arena_new(void);
/* Zeroed room for count elements. */
void *arena_array(Arena *arena, size_t count, size_t size);
void *arena_message(Arena *arena, const ProtobufCMessageDescriptor *type);

/* COLUMN makes room for a repeated field, in the variable `arena`, and APPEND fills it. */
#define COLUMN(message, name, length)                                                                                  \
    ((message)->name = arena_array(arena, length, sizeof(__typeof__(*(message)->name))))
#define APPEND(message, name, value) ((message)->name[(message)->n_##name++] = (value))

GBytes *frame_pack(const ProtobufCMessage *message);
/* Refuses a message of more than limit bytes, or one that needs out-of-proportion memory. */
void *frame_unpack(GBytes *frame, const ProtobufCMessageDescriptor *type, size_t limit, Arena *arena, GError **error);
