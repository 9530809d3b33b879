/* How a build is named. Everything but base/elf_image.c and the symbolizer gets this through ElfImage. */
#pragma once

#include "base/build_id.h"
#include "base/elf_file.h"

/* The GNU build-id as the linker wrote it; false if there is none. */
bool elf_identity_gnu(Elf *elf, BuildId *id);

/* The identity of a Go program that has no GNU build-id, from the text that `go tool buildid` prints.
 * False if the text is a placeholder, such as Bazel's "redacted". */
bool elf_identity_from_go(const char *text, size_t length, BuildId *id);

bool elf_identity_is_bolt_output(Elf *elf);

/* Sets the error for a separate debug file that has no identity, and returns false. */
bool elf_identity_fail_unnamed(GError **error);

/* The first of these that applies. None changes when the file is stripped.
 *   1. For BOLT's output, which takes its build-id from its input: a digest of the read-only segments.
 *   2. The GNU build-id.
 *   3. A digest of Go's build ID.
 *   4. A digest of the read-only segments.
 * A separate debug file lacks those segments, so it fails in cases 1 and 4.
 * fd is the file that elf reads, or -1 if elf is in memory. */
bool elf_identity(Elf *elf, int fd, BuildId *id, bool *is_derived, GError **error);
