file(GLOB descriptions CONFIGURE_DEPENDS openapi/*.json)
anneal_embed(openapi.inc ${descriptions})
add_subdirectory(web)

anneal_layer(api
    SOURCES
        auth.c
        certificate.c
        connections.c
        exchange.c
        http_server.c
        listener.c
        openapi.c
        rates.c
        request.c
        routes.c
        routes_access.c
        routes_gains.c
        routes_hosts.c
        routes_names.c
        routes_profiles.c
        routes_server.c
        routes_stacks.c
        routes_symbols.c
        routes_web.c
        session.c
    USES service
    PACKAGES libmicrohttpd gnutls
    LIBRARIES anneal_web_files)
target_include_directories(anneal_api PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
