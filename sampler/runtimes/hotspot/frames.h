/* Names the frames that the kernel has recorded in one JVM, and remembers them. */
#pragma once

#include "sampler/runtimes/runtime.h"

#include "sampler/runtimes/hotspot/jvm.h"

typedef struct JavaFrames JavaFrames;

/* Borrows the Jvm. */
JavaFrames *java_frames_new(const Jvm *jvm);
void java_frames_free(JavaFrames *frames);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JavaFrames, java_frames_free)

/* As a Runtime's name. It fails if the code or the class has gone since the sample. */
bool java_frames_name(JavaFrames *frames, const RuntimeFrame *frame, FrameNames *names);
/* Forgets everything if it holds more than so many bytes. */
void java_frames_limit(JavaFrames *frames, size_t bytes);
