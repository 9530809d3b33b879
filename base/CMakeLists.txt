anneal_layer(base
    SOURCES
        build_id.c
        cursor.c
        elf_file.c
        elf_identity.c
        elf_image.c
        error.c
        files.c
        http_client.c
        http_error.c
        log.c
        metrics.c
        progress.c
        spelling.c
        terms.c
    PACKAGES glib-2.0 jansson libcurl libelf libsodium)
