# The migrations become one table of C strings, in the order of their numbers.
file(GLOB migrations CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/migrations/*.sql)
anneal_embed(migrations.inc ${migrations})

anneal_layer(storage
    SOURCES
        batches.c
        blobs.c
        db.c
        debug_sets.c
        host_binaries.c
        hosts.c
        jobs.c
        migrate.c
        names.c
        orders.c
        private_postgres.c
        reports.c
        stacks.c
        tokens.c
        upstreams.c
        versions.c
    USES base
    PACKAGES libpq)
target_include_directories(anneal_storage PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
