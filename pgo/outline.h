/* A profile by source function, with the copies that inlining made summed up. Builds of one source differ in what
 * they inline and in their discriminators, but their outlines can be compared. */
#pragma once

#include "pgo/model.h"

typedef struct {
    Profile *flat;        /* a scope for each function, with one line for each offset and nothing inlined */
    GHashTable *by_name;  /* the same scopes, found faster */
    GHashTable *heaviest; /* name to the scope of the original profile where that function ran most, if it ran */
    double total;         /* of all functions */
} Outline;

/* Borrows profile for the life of the result. */
Outline *outline_new(const Profile *profile);
void outline_free(Outline *outline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outline, outline_free)

/* NULL if the profile has no code of that function. */
const ProfileScope *outline_function(const Outline *outline, const char *name);
/* The share of all execution that a function has, from 0 to 1. */
double outline_share(const Outline *outline, const char *name);

/* Whether two outlines of a function come from source so different that one's counts would land on the wrong lines
 * of the other. */
bool outline_source_differs(const ProfileScope *a, const ProfileScope *b);

typedef void LinePairVisitor(const ProfileLine *a, const ProfileLine *b, void *data);
/* Calls visit for each offset at which both outlines have code. */
void outline_each_common_line(const ProfileScope *a, const ProfileScope *b, LinePairVisitor *visit, void *data);
