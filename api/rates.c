#include "api/rates.h"

enum { BURST_S = 10 };

struct Rates {
    int64_t requests_per_s;
    GMutex lock;
    GHashTable *paid_at; /* token id to double: the monotonic second at which its requests so far are paid for */
};

Rates *rates_new(int64_t requests_per_s)
{
    Rates *rates = g_new(Rates, 1);
    *rates = (Rates){requests_per_s, .paid_at = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return rates;
}

void rates_free(Rates *rates)
{
    g_hash_table_unref(rates->paid_at);
    g_free(rates);
}

bool rates_admit(Rates *rates, int token_id, GError **error)
{
    double now = (double)g_get_monotonic_time() / G_USEC_PER_SEC;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&rates->lock);
    double *paid_at = g_hash_table_lookup(rates->paid_at, GINT_TO_POINTER(token_id));
    if (!paid_at) {
        paid_at = g_new0(double, 1);
        g_hash_table_insert(rates->paid_at, GINT_TO_POINTER(token_id), paid_at);
    }
    if (*paid_at > now + BURST_S)
        return error_fail(error, ANNEAL_ERROR_BUSY, "slow down, or raise the server's --request-rate",
                          "this token makes more than %" G_GINT64_FORMAT " requests a second", rates->requests_per_s);
    *paid_at = MAX(*paid_at, now) + 1.0 / (double)rates->requests_per_s;
    return true;
}
