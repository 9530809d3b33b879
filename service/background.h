/* Lets acknowledgements and pulls go before background work. */
#pragma once

/* What is added to the thread's niceness. A yielding thread keeps its share of the CPU, but lets others cut in. */
typedef enum { BACKGROUND_YIELDING = 0, BACKGROUND_NEXT = 10, BACKGROUND_LAST = 17 } BackgroundRank;

/* Applies to the calling thread, and those that it starts. */
void background_enter(BackgroundRank rank);
