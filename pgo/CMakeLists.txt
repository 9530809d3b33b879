anneal_protobuf(anneal_stored_profile_proto stored_profile.proto)
anneal_protobuf(anneal_pprof_proto pprof.proto)
anneal_layer(pgo
    SOURCES
        builder.c builder_lines.c builder_probes.c builder_symbols.c compare.c coverage.c fit.c flavor.c
        merge.c merged_calls.c model.c name_table.c outline.c profile_codec.c
        format.c write_addresses.c write_gcc.c write_go.c write_llvm.c write_order.c writers.c
        gains/benchmarks.c gains/contrast.c gains/estimate.c gains/production.c
        gains/report.c gains/report_table.c gains/sheet.c
        recording/code.c recording/counts_text.c recording/input.c recording/perf_data.c recording/perf_records.c
        recording/perf_script.c recording/recording.c recording/replay.c recording/replay_finish.c
    USES base symbolizer wire
    LIBRARIES anneal_stored_profile_proto anneal_pprof_proto Zydis csv m)
