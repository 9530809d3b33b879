anneal_layer(api
    SOURCES
        http_server.c
        request.c
        routes.c
        routes_hosts.c
        routes_names.c
        routes_profiles.c
        routes_stacks.c
        routes_symbols.c
    USES service
    PACKAGES libmicrohttpd)
