anneal_layer(sampler
    SOURCES
        agent.c
        budget.c
        cgroup.c
        check.c
        code_file.c
        code_files.c
        events.c
        file_keeper.c
        heartbeat.c
        jobs.c
        kernel_symbols.c
        order.c
        plan.c
        probe.c
        recorder.c
        runtimes/names.c
        runtimes/notes.c
        runtimes/process.c
        runtimes/runtime.c
        runtimes/runtimes.c
        services.c
        settings.c
        sink.c
        spool.c
        stack_counts.c
        stack_frames.c
        summary.c
        target.c
        telemetry.c
        trace_weights.c
        trigger.c
        unwind/cfi.c
        unwind/compile.c
        unwind/eh_frame.c
        unwind/go_frames.c
        unwind/store.c
        unwind/table.c
        uploader.c
        window.c
    USES base wire bpf
    PACKAGES libbpf
    LIBRARIES Zydis)
anneal_program(anneal-sampler main.c sampler)
