anneal_protobuf(anneal_stored_proto stored.proto)
anneal_embed(flame_graph.inc stacks/flame_graph.js)

anneal_layer(service
    SOURCES
        access.c
        admin.c
        background.c
        day_weights.c
        debug_store.c
        draft.c
        fetch.c
        filter.c
        gauges.c
        gains/check.c
        gains/comparison.c
        gains/contenders.c
        gains/function_entry.c
        gains/gains.c
        gains/in_production.c
        gains/movers.c
        gains/ranking.c
        gains/work_readings.c
        gains/work_settings.c
        gzip.c
        history/cache.c
        history/contents.c
        history/expiry.c
        history/history.c
        history/keeping.c
        history/piece_store.c
        history/roll_up.c
        history/stored_stacks.c
        hosts/appetites.c
        hosts/heartbeat.c
        hosts/hosts.c
        hosts/orders.c
        hosts/uploads.c
        index_cache.c
        indexing.c
        ingest.c
        job_kinds.c
        intake.c
        profile_cache.c
        publish.c
        pull.c
        recent.c
        registry.c
        replica.c
        roster.c
        service.c
        sessions.c
        stacks/calls.c
        stacks/events.c
        stacks/flat.c
        stacks/naming.c
        stacks/path_index.c
        stacks/query.c
        stacks/selection.c
        stacks/stack_sum.c
        stacks/tree.c
        stacks/views.c
        stacks/write_csv.c
        stacks/write_folded.c
        stacks/write_pprof.c
        stacks/write_svg.c
        stacks/write_tree.c
        status.c
        sum.c
        sum_cache.c
        workers.c
    USES base wire storage symbolizer pgo
    PACKAGES libdeflate
    LIBRARIES anneal_stored_proto m)
target_include_directories(anneal_service PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
