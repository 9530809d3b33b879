/* Turns the kernel's record of a stack into the wire's frames. */
#pragma once

#include "sampler/code_files.h"
#include "sampler/kernel_symbols.h"
#include "wire/stacks.h"

/* Appends the stack to that event's, or counts it there as dropped if it has no frames. Any runtime frames must have
 * been named. */
void stack_frames_add(Stacks *stacks, const char *event, const StackRecord *record, Stack weights, CodeFiles *files,
                      KernelSymbols *symbols);
