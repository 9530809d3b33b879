anneal_layer(service
    SOURCES
        debug_store.c
        draft.c
        fetch.c
        filter.c
        index_cache.c
        ingest.c
        profile_cache.c
        publish.c
        pull.c
        recent.c
        registry.c
        service.c
        status.c
        sum.c
        sum_cache.c
        workers.c
    USES base wire storage symbolizer pgo
    LIBRARIES m)
