anneal_layer(base
    SOURCES
        build_id.c
        cursor.c
        error.c
        log.c
    PACKAGES glib-2.0 libelf libsodium)
