#include "cli/lock_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "base/files.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define HEADER "# The profiles that this source is built with. `anneal pull --update-lock` moves an entry.\n"

enum { DIGEST_DIGITS = 64, MIN_WORDS = 3 };

static char **words_of(const char *line)
{
    g_auto(GStrv) pieces =
        g_strsplit_set(g_str_has_prefix(line, BYTE_ORDER_MARK) ? line + strlen(BYTE_ORDER_MARK) : line, " \t\r", -1);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (char **piece = pieces; *piece && **piece != '#'; piece++)
        if (**piece)
            g_strv_builder_add(words, *piece);
    return g_strv_builder_end(words);
}

static void lower(char *text)
{
    for (; *text; text++)
        *text = g_ascii_tolower(*text);
}

bool lock_file_search(char **lines, const char *key, char **digest, GError **error)
{
    static const char remedy[] = "correct or delete that line";
    g_autofree char *found = NULL;
    for (int i = 0; lines[i]; i++) {
        g_auto(GStrv) words = words_of(lines[i]);
        guint count = g_strv_length(words);
        if (count == 0)
            continue;
        g_autofree char *last = g_steal_pointer(&words[count - 1]);
        lower(last);
        if (count < MIN_WORDS || strlen(last) != DIGEST_DIGITS || last[strspn(last, "0123456789abcdef")])
            return error_fail(error, ANNEAL_ERROR_INVALID, remedy, "line %d is not NAME FORMAT DIGEST", i + 1);
        lower(words[1]);
        g_autofree char *line_key = g_strjoinv(" ", words);
        if (strcmp(line_key, key) != 0)
            continue;
        if (found && strcmp(found, last) != 0)
            return error_fail(error, ANNEAL_ERROR_INVALID, remedy, "line %d gives a second digest for '%s'", i + 1,
                              key);
        g_free(found);
        found = g_steal_pointer(&last);
    }
    *digest = g_steal_pointer(&found);
    return true;
}

static char **read_lines(const char *path, const char *key, char **digest, GError **error)
{
    g_autofree char *text = NULL;
    size_t size = 0;
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_get_contents(path, &text, &size, error))
        return NULL;
    if (text && strlen(text) != size) {
        error_set(error, ANNEAL_ERROR_INVALID, "save it as UTF-8", "%s is not UTF-8 text", path);
        return NULL;
    }
    g_auto(GStrv) lines = g_regex_split_simple("\\r\\n?|\\n", size ? text : HEADER, G_REGEX_RAW, 0);
    if (!lock_file_search(lines, key, digest, error)) {
        g_prefix_error(error, "%s: ", path);
        return NULL;
    }
    return g_steal_pointer(&lines);
}

bool lock_file_find(const char *path, const char *key, char **digest, GError **error)
{
    g_auto(GStrv) lines = read_lines(path, key, digest, error);
    return lines != NULL;
}

/* Changes the line if it is the key's, and keeps its comment. A merge can leave a key on several lines. */
static void replace_digest(char *line, const char *key, const char *digest)
{
    g_autofree char *old = NULL;
    if (!lock_file_search((char *[]){line, NULL}, key, &old, NULL) || !old)
        return;
    memcpy(strcasestr(line, old), digest, DIGEST_DIGITS);
}

bool lock_file_set(const char *path, const char *key, const char *digest, GError **error)
{
    /* The directory is what we lock, since the file is replaced. */
    g_autofree char *directory = g_path_get_dirname(path);
    g_auto(FileDescriptor) lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0 || flock(lock, LOCK_EX) != 0)
        return files_fail(error, "write in", directory);

    g_autofree char *old = NULL;
    g_auto(GStrv) lines = read_lines(path, key, &old, error);
    if (!lines)
        return false;
    if (old && strcmp(old, digest) == 0)
        return true;
    for (char **line = lines; old && *line; line++)
        replace_digest(*line, key, digest);
    g_autofree char *kept = g_strjoinv("\n", lines);
    g_autofree char *text =
        old ? g_strdup(kept)
            : g_strconcat(kept, g_str_has_suffix(kept, "\n") ? "" : "\n", key, " ", digest, "\n", NULL);
    return files_replace(path, text, strlen(text), error);
}
