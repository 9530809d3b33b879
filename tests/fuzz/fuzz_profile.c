/* The input is tried as the tables of a stored profile, and as a binary's pseudo-probes. Whatever profile comes of
 * either goes through merging and every writer. */
#include <stored_profile.pb-c.h>

#include "pgo/builder.h"
#include "pgo/compare.h"
#include "pgo/format.h"
#include "pgo/merge.h"
#include "wire/frame.h"

static void use(const Profile *profile)
{
    g_autoptr(Profile) trimmed = profile_trim(profile);
    g_autoptr(Profile) sum = profile_merge((ProfilePart[]){{trimmed, 1}, {profile, 0.5}}, 2, NULL);
    double drift = profile_drift(profile, sum);
    g_assert(drift >= 0 && drift <= 1);
    g_autoptr(GBytes) stored = profile_encode(sum);
    g_autoptr(Profile) again = profile_decode(stored, NULL);
    g_assert(again);
    for (const ProfileFormat *format = profile_formats(); format->name; format++) {
        if (format->from_profile)
            g_bytes_unref(profile_format_write(format, sum, NULL));
    }
}

static void try_as_stored(const uint8_t *data, size_t size)
{
    enum { SCOPE_WIDTH = 11, OTHER_WIDTH = 4, SYMBOL_WIDTH = 6, MOST = 1024 };
    uint64_t values[MOST];
    size_t count = MIN(size, MOST);
    for (size_t i = 0; i < count; i++)
        values[i] = data[i] < 250 ? data[i] % 4 : UINT64_MAX >> (data[i] - 250);
    Stored__Profile message = STORED__PROFILE__INIT;
    message.version = 1;
    message.scheme = size % SCHEME_KINDS;
    message.names = (ProtobufCBinaryData){8, (uint8_t *)"a\0b\0c\0d"};
    message.scopes = message.lines = message.calls = message.symbols = values;
    for (; message.n_scopes + SCOPE_WIDTH <= count; message.n_scopes += SCOPE_WIDTH) {
        message.n_lines += OTHER_WIDTH * (values[message.n_scopes + SCOPE_WIDTH - 2] % 4);
        message.n_calls += OTHER_WIDTH * (values[message.n_scopes + SCOPE_WIDTH - 1] % 4);
    }
    message.n_lines = MIN(message.n_lines, count);
    message.n_calls = MIN(message.n_calls, count);
    message.n_symbols = MIN(count / SYMBOL_WIDTH, 3) * SYMBOL_WIDTH;
    g_autoptr(GBytes) frame = frame_pack(&message.base);
    g_autoptr(Profile) profile = profile_decode(frame, NULL);
    if (profile)
        use(profile);
}

static void try_as_probes(const uint8_t *data, size_t size)
{
    /* A function whose GUID is 0, and code at the lowest addresses, are easy for the fuzzer to hit. */
    static const uint8_t descriptor[] = {[8] = 7, [16] = 1, 'f'};
    g_autoptr(Profile) profile = profile_new((ProfileFlavor){.scheme = SCHEME_LLVM_PROBES});
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(CoveredPiece));
    g_autoptr(GArray) stretches = g_array_new(false, false, sizeof(Stretch));
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(BuilderCall));
    g_array_append_vals(pieces, &(CoveredPiece){.piece = {0, 4096, "f", "f", true}}, 1);
    g_array_append_vals(stretches, &(Stretch){0, 100, 5}, 1);
    g_array_append_vals(calls, &(BuilderCall){9, profile_intern(profile, "g"), 1, 1}, 1);
    g_autoptr(Counts) counts = counts_new();
    counts_add(counts, COUNT_RANGE, (CountRow){8, 9, 5, 2});
    counts_add(counts, COUNT_BRANCH, (CountRow){3, 8, 2, 0});
    Builder builder = {profile, NULL, &(Coverage){pieces, stretches}, counts, calls, NULL};
    Cursor descriptors = size % 8 ? cursor_new(descriptor, sizeof descriptor) : cursor_new(data, size);
    if (builder_add_probe_sections(&builder, cursor_new(data, size), descriptors, NULL))
        use(profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_as_stored(data, size);
    try_as_probes(data, size);
    return 0;
}
