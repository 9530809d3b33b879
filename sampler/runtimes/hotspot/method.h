/* The names and lines of one of the JVM's Methods. */
#pragma once

#include "sampler/runtimes/hotspot/jvm.h"

typedef struct {
    uint64_t fingerprint;
    const char *function; /* such as java.util.HashMap.put */
    const char *file;     /* "" if the class does not say */
    uint32_t lines_size, size;
    uint8_t lines[]; /* the JVM's own table; the two names follow it */
} JavaMethod;

/* Whatever is at that address now; NULL if it is no Method. The result is one block of method->size bytes. */
JavaMethod *java_method_read(const Jvm *jvm, uint64_t address);
/* Whether the Method at that address is still this one. */
bool java_method_is_at(const JavaMethod *method, const Jvm *jvm, uint64_t address);
uint32_t java_method_line(const JavaMethod *method, const Jvm *jvm, uint32_t bytecode_index);
