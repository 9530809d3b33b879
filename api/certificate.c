#include "api/certificate.h"

#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/log.h"

/* Changes when a file is written or replaced. */
typedef struct {
    int64_t inode, size, changed_s, changed_ns;
} FileStamp;

typedef struct {
    char *chain, *key; /* PEM */
    gnutls_certificate_credentials_t credentials;
} Pair;

struct Certificate {
    const char *chain_path, *key_path;
    FileStamp stamps[2]; /* of those two, when they were last read */
    GPtrArray *pairs;    /* oldest first; open connections may still use any */
    /* Lets a sampler that connects again skip the certificate. */
    gnutls_datum_t ticket_key;
};

static void pair_free(Pair *pair)
{
    if (pair->credentials)
        gnutls_certificate_free_credentials(pair->credentials);
    g_free(pair->chain);
    g_free(pair->key);
    g_free(pair);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pair, pair_free)

static gnutls_datum_t datum_of(char *text)
{
    return (gnutls_datum_t){(unsigned char *)text, (unsigned)strlen(text)};
}

static bool add_pair(Certificate *certificate, GError **error)
{
    g_autoptr(Pair) pair = g_new0(Pair, 1);
    pair->chain = files_read_text(certificate->chain_path, error);
    pair->key = pair->chain ? files_read_text(certificate->key_path, error) : NULL;
    if (!pair->key)
        return false;
    const gnutls_datum_t chain = datum_of(pair->chain), key = datum_of(pair->key);
    int result = gnutls_certificate_allocate_credentials(&pair->credentials);
    if (result >= 0)
        result = gnutls_certificate_set_x509_key_mem(pair->credentials, &chain, &key, GNUTLS_X509_FMT_PEM);
    if (result < 0)
        return error_fail(error, ANNEAL_ERROR_INVALID,
                          "give a certificate and its own key as PEM, without a passphrase",
                          "cannot use the certificate %s with the key in %s: %s", certificate->chain_path,
                          certificate->key_path, gnutls_strerror(result));
    g_ptr_array_add(certificate->pairs, g_steal_pointer(&pair));
    return true;
}

/* All zero for what cannot be read twice, such as a pipe. */
static FileStamp stamp_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return (FileStamp){0};
    return (FileStamp){(int64_t)status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

/* Returns whether the files have changed, and can both be read again. */
static bool renew_stamps(Certificate *certificate)
{
    const FileStamp stamps[] = {stamp_of(certificate->chain_path), stamp_of(certificate->key_path)};
    bool have_changed = memcmp(stamps, certificate->stamps, sizeof stamps) != 0;
    memcpy(certificate->stamps, stamps, sizeof stamps);
    return have_changed && stamps[0].inode && stamps[1].inode;
}

Certificate *certificate_load(const char *chain_path, const char *key_path, GError **error)
{
    Certificate *certificate = g_new(Certificate, 1);
    *certificate =
        (Certificate){chain_path, key_path, .pairs = g_ptr_array_new_with_free_func((GDestroyNotify)pair_free)};
    gnutls_session_ticket_key_generate(&certificate->ticket_key);
    renew_stamps(certificate);
    if (!add_pair(certificate, error))
        g_clear_pointer(&certificate, certificate_free);
    return certificate;
}

void certificate_free(Certificate *certificate)
{
    if (!certificate)
        return;
    g_ptr_array_unref(certificate->pairs);
    gnutls_free(certificate->ticket_key.data);
    g_free(certificate);
}

char *certificate_first_chain(const Certificate *certificate)
{
    return ((const Pair *)certificate->pairs->pdata[0])->chain;
}

char *certificate_first_key(const Certificate *certificate)
{
    return ((const Pair *)certificate->pairs->pdata[0])->key;
}

/* The two files are replaced one after the other, so a pair that does not fit is usually about to. */
static void reload(Certificate *certificate)
{
    g_autoptr(GError) error = NULL;
    if (add_pair(certificate, &error))
        log_message("now using the changed certificate %s", certificate->chain_path);
    else
        log_event(LOG_LEVEL_WARNING, NULL, "keeping the earlier certificate: %s", error->message);
}

void certificate_apply(Certificate *certificate, gnutls_session_t session)
{
    if (renew_stamps(certificate))
        reload(certificate);
    const Pair *newest = certificate->pairs->pdata[certificate->pairs->len - 1];
    gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, newest->credentials);
    gnutls_session_ticket_enable_server(session, &certificate->ticket_key);
}
