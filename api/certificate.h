/* The server's TLS certificate and its key. When their files change, new connections get the new pair. */
#pragma once

#include <gnutls/gnutls.h>

#include "base/error.h"

typedef struct Certificate Certificate;

/* Borrows the paths, which may be the same. */
Certificate *certificate_load(const char *chain_path, const char *key_path, GError **error);
/* After every session that it was given to has ended. */
void certificate_free(Certificate *certificate);

/* The pair that was loaded first, as PEM: libmicrohttpd does not start without one. */
char *certificate_first_chain(const Certificate *certificate);
char *certificate_first_key(const Certificate *certificate);

/* Gives a session, before its handshake, the newest pair that could be used. For one thread at a time. */
void certificate_apply(Certificate *certificate, gnutls_session_t session);
