#include "api/listener.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>

#include "base/files.h"
#include "base/http_client.h"

typedef struct addrinfo AddressList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressList, freeaddrinfo)

static AddressList *resolve(const char *address, GError **error)
{
    g_autofree char *url = g_strconcat("http://", address, NULL);
    g_autofree char *host = NULL;
    int port = -1;
    AddressList *found = NULL;
    if (g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, &port, NULL) && port >= 0) {
        g_autofree char *service = g_strdup_printf("%d", port);
        if (getaddrinfo(host, service, &(AddressList){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV},
                        &found) == 0)
            return found;
    }
    error_set(error, ANNEAL_ERROR_USAGE, "write it like " HTTP_DEFAULT_ADDRESS " or [::1]:7460",
              "cannot listen on '%s'", address);
    return NULL;
}

static bool load_certificate(HttpListener *listener, GError **error)
{
    const HttpConfig *config = listener->config;
    if (!config->certificate_file)
        return !config->key_file ||
               error_fail(error, ANNEAL_ERROR_USAGE, "pass --tls-cert too", "--tls-key has no certificate");
    const char *key_file = config->key_file ? config->key_file : config->certificate_file;
    listener->certificate = certificate_load(config->certificate_file, key_file, error);
    return listener->certificate != NULL;
}

/* Between bind and listen. */
static bool check_address(HttpListener *listener, GError **error)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(listener->socket, (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    listener->url = g_strdup_printf(strchr(host, ':') ? "%s://[%s]:%s" : "%s://%s:%s",
                                    listener->certificate ? "https" : "http", host, port);
    return listener->certificate || listener->config->allows_plain_http || http_host_is_loopback(host) ||
           error_fail(error, ANNEAL_ERROR_USAGE,
                      "pass --tls-cert and --tls-key, or --allow-plain-http behind a TLS proxy",
                      "plain HTTP on %s would let tokens and symbols cross the network unencrypted",
                      listener->config->address);
}

static bool fail_to_listen(const HttpListener *listener, GError **error)
{
    return error_fail(error, ANNEAL_ERROR_FAILED, "choose another address with --listen", "cannot listen on %s: %s",
                      listener->config->address, g_strerror(errno));
}

static bool open_socket(HttpListener *listener, GError **error)
{
    g_autoptr(AddressList) found = resolve(listener->config->address, error);
    if (!found)
        return false;
    int fd = listener->socket = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, found->ai_addr, found->ai_addrlen) != 0)
        return fail_to_listen(listener, error);
    return check_address(listener, error) && (listen(fd, SOMAXCONN) == 0 || fail_to_listen(listener, error));
}

static bool check_limits(const HttpConfig *config, GError **error)
{
    return (config->max_connections && config->request_memory && config->timeout_s && config->requests_per_s) ||
           error_fail(error, ANNEAL_ERROR_USAGE, "raise it, or leave it out",
                      "none of --max-connections, --request-memory, --request-timeout and --request-rate can be 0");
}

HttpListener *http_listener_new(const HttpConfig *config, GError **error)
{
    g_autoptr(HttpListener) listener = g_new(HttpListener, 1);
    *listener = (HttpListener){config, .socket = -1};
    if (!check_limits(config, error) || !load_certificate(listener, error) || !open_socket(listener, error))
        return NULL;
    return g_steal_pointer(&listener);
}

void http_listener_free(HttpListener *listener)
{
    files_close(&listener->socket);
    g_free(listener->url);
    certificate_free(listener->certificate);
    g_free(listener);
}
