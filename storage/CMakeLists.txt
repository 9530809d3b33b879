# The migrations become one table of C strings, in the order of their numbers.
file(GLOB migrations CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/migrations/*.sql)
anneal_embed(migrations.inc ${migrations})
list(TRANSFORM migrations REPLACE "^.*/0*([0-9]+)_[^/]*$" "\\1" OUTPUT_VARIABLE numbers)
list(JOIN numbers "," numbers)
set_source_files_properties(migrate.c PROPERTIES
    COMPILE_DEFINITIONS "MIGRATION_NUMBERS=${numbers};MIGRATION_LIST=\"${numbers}\"")

anneal_layer(storage
    SOURCES
        audit.c
        backup.c
        batches.c
        blob_bucket.c
        blob_copies.c
        blob_directory.c
        blob_seal.c
        blob_transfer.c
        blobs.c
        db.c
        debug_sets.c
        dump.c
        gains.c
        garbage.c
        host_binaries.c
        hosts.c
        index_requests.c
        installation.c
        jobs.c
        migrate.c
        names.c
        notices.c
        orders.c
        owners.c
        pieces.c
        private_postgres.c
        random_id.c
        reports.c
        s3_client.c
        s3_settings.c
        s3_xml.c
        retention.c
        roll_ups.c
        sessions.c
        site.c
        stack_views.c
        tokens.c
        upstreams.c
        versions.c
        work.c
    USES base
    PACKAGES libdeflate libpq)
target_include_directories(anneal_storage PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
