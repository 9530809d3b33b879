/* The counts of one build, added up over many batches, with what is needed to account for them. */
#pragma once

#include "wire/batch.h"

typedef struct {
    uint64_t weight; /* nanoseconds of CPU time, scaled as the counts were */
    uint64_t samples;
} HostShare;

typedef struct {
    Counts *counts;
    uint64_t samples, traced; /* never scaled */
    uint64_t unreadable;      /* samples whose stored batch is damaged or gone */
    GHashTable *hosts;        /* name to HostShare */
} Sum;

Sum *sum_new(void);
void sum_free(Sum *sum);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sum, sum_free)

/* The nanoseconds of CPU time that counts stand for. */
uint64_t sum_weight_of(Counts *counts);

void sum_add_binary(Sum *sum, const char *host, const BatchBinary *binary);
void sum_add(Sum *sum, const Sum *other, double scale);
/* Adds to a table like Sum's hosts. */
void sum_add_hosts(GHashTable *hosts, const Sum *sum, double scale);
/* Scales down the counts of part, which is already within sum. */
void sum_reduce_part(Sum *sum, const Sum *part, double scale);

/* The stored form has a checksum, and a stamp that tells its user what it is the sum of. */
GBytes *sum_encode(const Sum *sum, const char *stamp);
/* NULL if the bytes are damaged or of another release; the sum can always be made again. */
Sum *sum_decode(GBytes *bytes, char **stamp);
