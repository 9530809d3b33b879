# The migrations become one table of C strings, in the order of their numbers.
file(GLOB migrations CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/migrations/*.sql)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${migrations})
set(strings "")
foreach(migration ${migrations})
    file(READ ${migration} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${hex})
    string(APPEND strings "\"${escaped}\",\n")
endforeach()
file(CONFIGURE OUTPUT generated/migrations.inc CONTENT "${strings}" @ONLY)

anneal_layer(storage
    SOURCES
        batches.c
        blobs.c
        db.c
        debug_sets.c
        jobs.c
        migrate.c
        names.c
        private_postgres.c
        reports.c
        tokens.c
        upstreams.c
        versions.c
    USES base
    PACKAGES libpq)
target_include_directories(anneal_storage PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
