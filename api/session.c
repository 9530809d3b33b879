#include "api/session.h"

#include "api/routes.h"
#include "service/sessions.h"
#include "storage/random_id.h"

#define COOKIE "anneal_session"
/* Browsers take a cookie with this prefix only over HTTPS, and let no other host of the domain replace it. */
#define SECURE_COOKIE "__Host-" COOKIE

enum { HALF_DIGITS = 48 };

static char *secret_of(const char *cookie, const char *key)
{
    return g_strjoin(" ", cookie ? cookie : "", key, NULL);
}

static char *shown_secret(const Request *request)
{
    const char *cookie = MHD_lookup_connection_value(request->connection, MHD_COOKIE_KIND, SECURE_COOKIE);
    return secret_of(cookie ? cookie : MHD_lookup_connection_value(request->connection, MHD_COOKIE_KIND, COOKIE),
                     request_header(request, SESSION_KEY_HEADER));
}

bool session_identify(Request *request, GError **error)
{
    g_autofree char *secret = shown_secret(request);
    return session_authenticate(request->service, secret, &request->caller, error);
}

/* Behind a proxy that ends TLS, only the browser's own word tells that it used HTTPS. */
static void set_cookie(Request *request, const char *value, int lifetime_s)
{
    const char *origin = request_header(request, MHD_HTTP_HEADER_ORIGIN);
    bool is_secure = request->is_tls || (origin && g_str_has_prefix(origin, "https://"));
    request_add_header(request, MHD_HTTP_HEADER_SET_COOKIE, "%s=%s; Max-Age=%d; Path=/; HttpOnly; SameSite=Strict%s",
                       is_secure ? SECURE_COOKIE : COOKIE, value, lifetime_s, is_secure ? "; Secure" : "");
}

bool route_sign_in(Request *request, GError **error)
{
    /* Or else a session could outlive itself. */
    if (request_header(request, SESSION_KEY_HEADER))
        return error_fail(error, ANNEAL_ERROR_DENIED, "sign in with a token alone", "a session cannot begin another");
    g_autofree char *cookie = random_id(HALF_DIGITS), *key = random_id(HALF_DIGITS), *secret = secret_of(cookie, key);
    if (!session_begin(request->service, &request->caller, secret, error) ||
        !request_reply_json(request, json_pack("{s:s}", "key", key)))
        return false;
    set_cookie(request, cookie, SESSION_LIFETIME_S);
    return true;
}

bool route_sign_out(Request *request, GError **error)
{
    g_autofree char *secret = shown_secret(request);
    if (!session_end(request->service, secret, error) || !request_reply_json(request, json_object()))
        return false;
    set_cookie(request, "", 0);
    return true;
}
