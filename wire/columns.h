/* Reads the columns of a message: its packed fields of varints. They are nearly all of a batch, and protobuf-c takes
 * twice as long over them. So it unpacks by a view of the type in which each column is plain bytes, and those are
 * then turned into the arrays that the type has. A column must come packed, and in one piece. */
#pragma once

#include "wire/frame.h"

/* Lives as long as the process. */
const ProtobufCMessageDescriptor *columns_view_of(const ProtobufCMessageDescriptor *type);

/* Makes a message that was unpacked by type's view one of that type. Returns false if a column is malformed. */
bool columns_decode(ProtobufCMessage *message, const ProtobufCMessageDescriptor *type, ProtobufCAllocator *allocator);
