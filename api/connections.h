/* Keeps slow and idle clients from holding the server's threads. libmicrohttpd ends only a connection that is wholly
 * silent, and at its limit turns the newcomer away. */
#pragma once

#include <stddef.h>

#include "api/listener.h"

typedef struct Connections Connections;
typedef struct Connection Connection;

/* Starts a thread that ends the connections that are overdue. */
Connections *connections_new(const HttpConfig *config);
void connections_free(Connections *connections);
int connections_count(const Connections *connections);

/* Past the limit, this ends the connection that has waited longest for a request. socket stays open until the remove.
 */
Connection *connections_add(Connections *connections, int socket);
void connection_remove(Connection *connection);

/* A connection begins by waiting: all the headers of a request must arrive within the timeout. */
void connection_note_waiting(Connection *connection);
/* For the body of a request that was let in: once with 0, and then for each piece. */
void connection_note_receiving(Connection *connection, size_t bytes);
/* The request is whole, and it is the server's turn. */
void connection_note_working(Connection *connection);
