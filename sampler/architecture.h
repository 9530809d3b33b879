/* What the sampler can do on the processor that it was built for. All that reads registers or code is for x86-64. */
#pragma once

#include "base/error.h"

#ifdef __x86_64__
#define ARCHITECTURE_IS_X86 true
#else
#define ARCHITECTURE_IS_X86 false
#endif

/* what: a plural, such as "call stacks". */
static inline bool architecture_require_x86(const char *what, GError **error)
{
    return ARCHITECTURE_IS_X86 ||
           error_fail(error, ANNEAL_ERROR_NOT_FOUND,
                      "use x86-64; here, `anneal-sampler -- COMMAND` and `--pid PID` take plain timer samples",
                      "%s are not supported on aarch64", what);
}
