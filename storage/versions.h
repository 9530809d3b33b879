/* Lines of profile versions. A version, once added, never changes and is never deleted. */
#pragma once

#include "storage/names.h"

enum { DIGEST_TEXT = 65, MAX_LINES_PER_NAME = 10000, LINE_IDLE_DAYS = 30 };

typedef struct {
    int64_t id;
    char *flavor, *selector;
    int64_t latest, pinned; /* versions; 0 if none */
    char *considered;       /* a digest of the data that the last refresh saw; "" if none */
    char *corrected_at;     /* when data was last taken out or resolved again; "" if never */
    bool is_corrected;      /* that was after latest was made */
    bool was_idle;          /* nobody had pulled it for so long that it was no longer kept current */
} Line;

void line_free(Line *line);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Line, line_free)

/* Sets *line to NULL if there is none. */
bool lines_find(Db *db, const Name *name, const char *flavor, const char *selector, Line **line, GError **error);
/* Finds or adds one. */
Line *lines_ensure(Db *db, const Name *name, const char *flavor, const char *selector, GError **error);
/* A hash of all that decides which version a pull of that name gets. */
bool lines_state(Db *db, const char *name, int64_t *state, GError **error);
bool lines_note_pull(Db *db, const Line *line, GError **error);
bool lines_note_considered(Db *db, const Line *line, const char *digest, GError **error);
/* A GPtrArray of Line: those that select everything, and others until they are idle. */
GPtrArray *lines_active(Db *db, const Name *name, GError **error);

typedef struct {
    int64_t id;
    char digest[DIGEST_TEXT];
    char model[DIGEST_TEXT]; /* "" if it has none */
    int64_t samples, traced;
    int64_t age_s;
    bool is_damaged; /* set by whoever has found its model so */
} Version;

bool versions_get(Db *db, int64_t id, Version *version, GError **error);
/* If it is its line's latest, asks for a refresh that need not wait for the interval. */
bool versions_note_damage(Db *db, int64_t id, GError **error);

typedef struct {
    const char *format, *reason;
    double drift;
    const json_t *builds;
} VersionOrigin;

/* Adds version, sets its id and makes it the line's latest. If the line has moved since it was read, sets the id to 0.
 */
bool versions_add(Db *db, const Line *line, Version *version, const VersionOrigin *origin, GError **error);

typedef struct {
    int64_t version;
    char format[32];
    char digest[DIGEST_TEXT];
} VersionFile;

/* Sets file->version to 0 if the version has not been written in that format. */
bool versions_file(Db *db, int64_t version, const char *format, VersionFile *file, GError **error);
/* Does nothing if there already is one for the format. */
bool versions_add_file(Db *db, const VersionFile *file, GError **error);
/* Finds a name's file by the start of its digest, in lower-case hex. Fails if there is none, or several. */
bool versions_find_file(Db *db, const Name *name, const char *prefix, VersionFile *file, GError **error);

/* Pins every line of the name that has a version with this file. */
bool versions_pin(Db *db, const Name *name, const char *digest, GError **error);
bool versions_unpin(Db *db, const Name *name, int64_t *lines, GError **error);
