/* A compiled method, and the record of what was inlined where in it. It may be freed at any moment, so nothing that is
 * read through it holds until nmethod_is_unchanged has said so. */
#pragma once

#include "sampler/runtimes/hotspot/jvm.h"

enum { NMETHOD_MAX_SCOPES = 64 };

typedef struct {
    uint64_t start, end;
} JvmRange;

typedef struct {
    uint64_t address, compile_id, method;
    JvmRange pcs, scopes, metadata;
} NMethod;

typedef struct {
    uint64_t method;
    uint32_t bytecode_index;
} Scope;

/* False unless that compilation is still at that address. */
bool nmethod_read(const Jvm *jvm, uint64_t address, uint32_t compile_id, NMethod *nmethod);
bool nmethod_is_unchanged(const Jvm *jvm, const NMethod *nmethod);
/* Gives the methods at an offset in the code, the innermost first, and returns how many; 0 if the record is damaged. */
unsigned nmethod_scopes(const Jvm *jvm, const NMethod *nmethod, uint32_t offset, Scope scopes[NMETHOD_MAX_SCOPES]);
