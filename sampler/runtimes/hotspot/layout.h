/* Learns a JVM's version and layout from its own tables. */
#pragma once

#include "sampler/runtimes/hotspot/vm_structs.h"

/* Fills in a Jvm that has only its memory. Fails with no error while the JVM is still starting. */
bool jvm_learn_layout(Jvm *jvm, JvmSymbolFinder *find, void *data, GError **error);
