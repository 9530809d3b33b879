#include "sampler/work/listeners.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

enum { PATIENCE_S = 5, MAX_PAGE_BYTES = 16 << 20, WORD_DIGITS = 8 };
/* The columns of /proc/net/tcp. */
enum { COLUMN_LOCAL = 1, COLUMN_STATE = 3, COLUMN_INODE = 9, COLUMNS };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

typedef struct {
    int family;
    struct in6_addr address; /* IPv4's is its first word */
    unsigned port;
    uint64_t inode;
} Socket;

static bool parse_listening(char *line, Socket *socket)
{
    char *columns[COLUMNS], *rest = NULL;
    for (int i = 0; i < COLUMNS; i++) {
        columns[i] = strtok_r(i ? NULL : line, " ", &rest);
        if (!columns[i])
            return false;
    }
    const char *local = columns[COLUMN_LOCAL];
    size_t digits = strcspn(local, ":");
    for (size_t word = 0; word < MIN(digits / WORD_DIGITS, G_N_ELEMENTS(socket->address.s6_addr32)); word++) {
        g_autofree char *hex = g_strndup(local + word * WORD_DIGITS, WORD_DIGITS);
        socket->address.s6_addr32[word] = (uint32_t)strtoul(hex, NULL, 16);
    }
    socket->port = local[digits] ? (unsigned)strtoul(local + digits + 1, NULL, 16) : 0;
    socket->inode = strtoull(columns[COLUMN_INODE], NULL, 10);
    return strtol(columns[COLUMN_STATE], NULL, 16) == TCP_LISTEN;
}

/* The kernel lists listening sockets first, so a busy server's connections are never read. */
static void read_listening(pid_t pid, int family, const json_t *ports, GArray *sockets)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/net/%s", pid, family == AF_INET ? "tcp" : "tcp6");
    g_autoptr(FILE) table = fopen(path, "re");
    char line[BUFSIZ];
    Socket socket = {.family = family};
    bool has_heading = table && fgets(line, sizeof line, table);
    while (has_heading && fgets(line, sizeof line, table) && parse_listening(line, &socket))
        JSON_FOR_EACH (port, ports)
            if (json_integer_value(port) == socket.port)
                g_array_append_val(sockets, socket);
}

static bool holds_socket(pid_t pid, uint64_t inode)
{
    g_autofree char *directory = g_strdup_printf("/proc/%d/fd", pid);
    g_autofree char *wanted = g_strdup_printf("socket:[%" G_GUINT64_FORMAT "]", inode);
    g_autoptr(GDir) descriptors = g_dir_open(directory, 0, NULL);
    for (const char *name; descriptors && (name = g_dir_read_name(descriptors));) {
        g_autofree char *path = g_build_filename(directory, name, NULL), *target = g_file_read_link(path, NULL);
        if (g_strcmp0(target, wanted) == 0)
            return true;
    }
    return false;
}

static bool is_wildcard(const Socket *socket)
{
    return IN6_IS_ADDR_UNSPECIFIED(&socket->address);
}

/* A process can bind an address that is not this host's, so no other kind is followed. */
static bool set_address(const Socket *socket, Listener *listener)
{
    const struct in6_addr *address = &socket->address;
    uint32_t ipv4 = address->s6_addr32[socket->family == AF_INET ? 0 : 3];
    if (socket->family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(address)) {
        g_strlcpy(listener->address, "[::1]", sizeof listener->address);
        return is_wildcard(socket) || IN6_IS_ADDR_LOOPBACK(address);
    }
    ipv4 = ipv4 ? ipv4 : htonl(INADDR_LOOPBACK);
    inet_ntop(AF_INET, &ipv4, listener->address, sizeof listener->address);
    return ntohl(ipv4) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static unsigned count_on_port(const GArray *sockets, unsigned port)
{
    unsigned count = 0;
    for (guint i = 0; i < sockets->len; i++)
        count += g_array_index(sockets, Socket, i).port == port;
    return count;
}

static uint64_t namespace_of(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/net", pid);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

GArray *listeners_find(const GArray *pids, const json_t *ports)
{
    GArray *listeners = g_array_new(FALSE, FALSE, sizeof(Listener));
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        uint64_t namespace = namespace_of(pid);
        g_autoptr(GArray) sockets = g_array_new(FALSE, FALSE, sizeof(Socket));
        read_listening(pid, AF_INET, ports, sockets);
        read_listening(pid, AF_INET6, ports, sockets);
        for (guint j = 0; j < sockets->len; j++) {
            const Socket *socket = &g_array_index(sockets, Socket, j);
            gpointer place = GSIZE_TO_POINTER(namespace << 16 | socket->port);
            Listener listener = {pid, socket->inode, socket->port,
                                 .is_in_own_namespace = namespace == namespace_of(getpid())};
            listener.may_take_ipv4 =
                socket->family == AF_INET6 && is_wildcard(socket) && count_on_port(sockets, socket->port) == 1;
            if (!g_hash_table_contains(found, place) && set_address(socket, &listener) &&
                holds_socket(pid, socket->inode)) {
                g_hash_table_add(found, place);
                g_array_append_val(listeners, listener);
            }
        }
    }
    return listeners;
}

typedef struct {
    const Listener *listener;
    const char *path;
    GString *page;
    GError *error;
} Fetch;

static size_t on_page_data(char *data, size_t size, size_t count, void *page_data)
{
    GString *page = page_data;
    if (size * count > MAX_PAGE_BYTES - page->len)
        return 0;
    g_string_append_len(page, data, (gssize)(size * count));
    return size * count;
}

static CURLcode get_from(const Fetch *fetch, const char *address, long *status)
{
    g_autofree char *url = g_strdup_printf("http://%s:%u%s", address, fetch->listener->port, fetch->path);
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "anneal-sampler/" ANNEAL_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)PATIENCE_S);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_page_data);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, fetch->page);
    CURLcode result = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, status);
    curl_easy_cleanup(curl);
    return result;
}

static bool enter_namespace(pid_t pid, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/net", pid);
    g_auto(FileDescriptor) namespace = open(path, O_RDONLY | O_CLOEXEC);
    return setns(namespace, CLONE_NEWNET) == 0 ||
           error_fail(error, ANNEAL_ERROR_DENIED, "give anneal-sampler CAP_SYS_ADMIN, or push the counter",
                      "cannot enter the service's network namespace: %s", g_strerror(errno));
}

/* It runs in a thread that ends with it, so nothing else is ever done in a container's network. */
static gpointer fetch_page(gpointer data)
{
    Fetch *fetch = data;
    const Listener *listener = fetch->listener;
    if (!listener->is_in_own_namespace && !enter_namespace(listener->pid, &fetch->error))
        return NULL;
    long status = 0;
    CURLcode result = get_from(fetch, listener->address, &status);
    if (result == CURLE_COULDNT_CONNECT && listener->may_take_ipv4)
        result = get_from(fetch, "127.0.0.1", &status);
    if (result == CURLE_WRITE_ERROR)
        error_set(&fetch->error, ANNEAL_ERROR_TOO_LARGE, "push the counter", "%s is larger than %d MB", fetch->path,
                  MAX_PAGE_BYTES >> 20);
    else if (result != CURLE_OK)
        error_set(&fetch->error, ANNEAL_ERROR_UNAVAILABLE, NULL, "cannot get %s from port %u: %s", fetch->path,
                  listener->port, curl_easy_strerror(result));
    else if (status != 200)
        error_set(&fetch->error, ANNEAL_ERROR_UNAVAILABLE, NULL, "%s on port %u answers with status %ld", fetch->path,
                  listener->port, status);
    return NULL;
}

char *listener_get(const Listener *listener, const char *path, GError **error)
{
    Fetch fetch = {listener, path, g_string_new(NULL), NULL};
    g_thread_join(g_thread_new("scrape", fetch_page, &fetch));
    if (fetch.error)
        g_propagate_error(error, fetch.error);
    return g_string_free(fetch.page, fetch.error != NULL);
}
