anneal_layer(sampler
    SOURCES
        code_file.c
        events.c
        probe.c
        recorder.c
        settings.c
        sink.c
        summary.c
        target.c
        trace_weights.c
        window.c
    USES base wire bpf
    PACKAGES libbpf
    LIBRARIES pfm Zydis)
anneal_program(anneal-sampler main.c sampler)
