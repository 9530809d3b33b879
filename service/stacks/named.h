/* Stacks with their names, ready to be written in any format. Text is valid UTF-8, but may hold any character. */
#pragma once

#include <stdbool.h>

#include "service/stacks/tree.h"

typedef enum {
    PLACE_USER,
    PLACE_KERNEL,
    PLACE_UNNAMED, /* code without debug info, called by its file and address */
    PLACE_GROUP,   /* no code, but a value that stacks are grouped by, such as a service */
} PlaceKind;

typedef struct {
    const char *function, *file;
    uint32_t line, start_line; /* 0 if unknown */
} PlaceLine;

/* One frame of a sampled stack. */
typedef struct {
    PlaceKind kind;
    const char *path, *build_id; /* of its binary; "" if it has none */
    uint64_t address;
    /* At least one: the innermost inlined function first, and last the one that they are inlined in. */
    const PlaceLine *lines;
    uint32_t line_count;
    const char *runtime; /* "python", "java", "javascript" or "jit"; NULL for any other code */
} Place;

typedef struct {
    const Tree *tree; /* its labels index places */
    const Place *places;
    size_t place_count;
    const char *event;
    bool is_time;                    /* weights are nanoseconds; otherwise they count events */
    const char *group_key;           /* what PLACE_GROUP stands for */
    const char *descriptions[SIDES]; /* the base's is NULL unless this is a difference */
    int64_t start_s, end_s;          /* what the selected stacks span */
} NamedStacks;

enum { STACKS_MAX_OUTPUT_BYTES = 512 << 20 };

/* These return NULL if they would need more than that. */
GBytes *write_folded(const NamedStacks *stacks);
GBytes *write_pprof(const NamedStacks *stacks);
GBytes *write_flame_graph(const NamedStacks *stacks);
GBytes *write_tree(const NamedStacks *stacks);
GBytes *write_functions_csv(const NamedStacks *stacks);
GBytes *write_lines_csv(const NamedStacks *stacks);

/* The script within every flame graph. */
extern const char flame_graph_script[];
