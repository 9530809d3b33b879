anneal_protobuf(anneal_batch_proto batch.proto)
anneal_layer(wire
    SOURCES batch.c batch_codec.c branch_stack.c columns.c counts.c counts_codec.c fields.c frame.c meters.c runtimes.c stacks.c stacks_codec.c
    USES base
    PACKAGES libzstd
    LIBRARIES anneal_batch_proto)
