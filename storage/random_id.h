/* Text that nobody can guess, for keys and secrets. */
#pragma once

#include <stddef.h>

/* That many lower-case hex digits, which is an even number. The caller frees them. */
char *random_id(size_t digits);
