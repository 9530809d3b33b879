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
    uint64_t unreadable;      /* samples whose stored piece is damaged or gone */
    GHashTable *hosts;        /* name to HostShare */
    bool is_lagging;          /* it lacks batches that wait for their roll-up */
} Sum;

Sum *sum_new(void);
void sum_free(Sum *sum);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sum, sum_free)

/* The nanoseconds of CPU time that counts stand for. */
uint64_t sum_weight_of(Counts *counts);

void sum_add_binary(Sum *sum, const char *host, const BatchBinary *binary);
/* Takes other and frees it. */
void sum_absorb(Sum *sum, Sum *other, double scale);
/* These two add to a table like Sum's hosts. */
void sum_add_host(GHashTable *hosts, const char *host, HostShare share);
void sum_add_hosts(GHashTable *hosts, const Sum *sum, double scale);
/* Takes out part, which is all that its hosts have in sum. */
void sum_subtract(Sum *sum, const Sum *part);
