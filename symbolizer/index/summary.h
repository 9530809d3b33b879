/* Works out what an index's header says of the build as a whole. */
#pragma once

#include "symbolizer/index/writer.h"

/* coverage is flat, and each interval's value is a unit's position. The header's byte counts are already set. */
void index_summarize(const GPtrArray *units, const GArray *coverage, IndexHeader *header);
