/* Weights by function or by source line, wherever it was called from. */
#pragma once

#include "service/stacks/named.h"

typedef struct {
    const char *kind;      /* as place_kind_name gives it */
    const PlaceLine *line; /* in a row for a function, any one of its lines */
    const Place *place;    /* the first that has that line */
    uint64_t self[SIDES];
    uint64_t total[SIDES]; /* with its callees; a stack counts once, however deep the recursion */
    double share;          /* the flat_share of its total */
    uint32_t rank;         /* its index in Flat.rows */
    uint32_t open_calls;   /* used while summing */
} FlatRow;

typedef struct {
    GPtrArray *rows; /* FlatRow, by falling share; the last may have no weight */
    uint64_t total[SIDES];

    const Place *places;
    GPtrArray *line_rows; /* the rows of every place's lines, end to end */
    uint32_t *first_rows; /* where each place's begin */
} Flat;

typedef enum { FLAT_FUNCTIONS, FLAT_LINES } FlatUnit;

/* Borrows from stacks. */
Flat flat_of(const NamedStacks *stacks, FlatUnit unit);
void flat_clear(Flat *flat);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flat, flat_clear)

/* The row of one of a place's lines. */
FlatRow *flat_find(const Flat *flat, const Place *place, const PlaceLine *line);

/* The share of the selection plus the share of the base, so that code which has gone still ranks. */
double flat_share(const Flat *flat, const uint64_t weight[SIDES]);

/* "native", "kernel", "unnamed", "group", or a runtime such as "python". */
const char *place_kind_name(const Place *place);
