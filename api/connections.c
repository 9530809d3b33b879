#include "api/connections.h"

#include <stdatomic.h>
#include <sys/socket.h>

#include "base/metrics.h"

enum { MIN_BYTES_PER_S = 8 << 10, CHECK_INTERVAL_US = 250000 };

METRIC(http_connections, METRIC_GAUGE, "Open connections")
METRIC(http_connections_ended_total, METRIC_COUNTER, "Connections that the server ended", "reason")

struct Connections {
    int64_t limit, timeout_us;
    GMutex lock;
    GQueue open; /* Connection; without those that we have ended */
    atomic_int count;
    GAsyncQueue *stop;
    GThread *watcher;
};

struct Connection {
    Connections *all;
    int socket;
    GList link;                  /* its data is NULL once it has left the queue */
    _Atomic int64_t deadline_us; /* monotonic */
    atomic_bool is_waiting;
};

static void note_count(Connections *connections)
{
    connections->count = (int)connections->open.length;
    metric_set(&http_connections, connections->open.length);
}

static void unlink_locked(Connection *connection)
{
    g_queue_unlink(&connection->all->open, &connection->link);
    connection->link.data = NULL;
    note_count(connection->all);
}

/* Its own thread sees the end, and cleans up. */
static void end_locked(Connection *connection, const char *reason)
{
    shutdown(connection->socket, SHUT_RDWR);
    unlink_locked(connection);
    metric_add(&http_connections_ended_total, 1, reason);
}

static void *watch(void *data)
{
    Connections *connections = data;
    while (!g_async_queue_timeout_pop(connections->stop, CHECK_INTERVAL_US)) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&connections->lock);
        int64_t now = g_get_monotonic_time();
        for (GList *link = connections->open.head, *next; link; link = next) {
            Connection *connection = link->data;
            next = link->next;
            if (connection->deadline_us < now)
                end_locked(connection, connection->is_waiting ? "no_request" : "slow_body");
        }
    }
    return NULL;
}

Connections *connections_new(const HttpConfig *config)
{
    Connections *connections = g_new0(Connections, 1);
    connections->limit = config->max_connections;
    connections->timeout_us = MIN(config->timeout_s, INT32_MAX) * G_USEC_PER_SEC;
    connections->stop = g_async_queue_new();
    connections->watcher = g_thread_new("connections", watch, connections);
    return connections;
}

void connections_free(Connections *connections)
{
    g_async_queue_push(connections->stop, connections);
    g_thread_join(connections->watcher);
    g_async_queue_unref(connections->stop);
    g_free(connections);
}

int connections_count(const Connections *connections)
{
    return connections->count;
}

static void make_room_locked(Connections *connections)
{
    Connection *oldest = NULL;
    for (const GList *link = connections->open.head; link; link = link->next) {
        Connection *connection = link->data;
        if (connection->is_waiting && (!oldest || connection->deadline_us < oldest->deadline_us))
            oldest = connection;
    }
    if (oldest)
        end_locked(oldest, "crowded_out");
}

Connection *connections_add(Connections *connections, int socket)
{
    Connection *connection = g_new(Connection, 1);
    *connection = (Connection){connections, socket, .link.data = connection};
    connection_note_waiting(connection);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&connections->lock);
    if (connections->open.length >= connections->limit)
        make_room_locked(connections);
    g_queue_push_tail_link(&connections->open, &connection->link);
    note_count(connections);
    return connection;
}

void connection_remove(Connection *connection)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&connection->all->lock);
    if (connection->link.data)
        unlink_locked(connection);
    g_free(connection);
}

void connection_note_waiting(Connection *connection)
{
    connection->deadline_us = g_get_monotonic_time() + connection->all->timeout_us;
    connection->is_waiting = true;
}

/* Each byte buys time, but no more than the timeout can be saved up. */
void connection_note_receiving(Connection *connection, size_t bytes)
{
    int64_t latest = g_get_monotonic_time() + connection->all->timeout_us;
    int64_t bought = connection->deadline_us + (int64_t)bytes * G_USEC_PER_SEC / MIN_BYTES_PER_S;
    connection->deadline_us = bytes ? MIN(bought, latest) : latest;
    connection->is_waiting = false;
}

void connection_note_working(Connection *connection)
{
    connection->is_waiting = false;
    connection->deadline_us = INT64_MAX;
}
