/* One perf event on every CPU, running a BPF program. */
#pragma once

#include <bpf/libbpf.h>

#include "sampler/events.h"

typedef struct Trigger Trigger;

/* The program can read the cookie's low 32 bits. The rest tells this opening of the event from every other. */
Trigger *trigger_new(const Event *event, struct bpf_program *program, uint32_t cookie, GError **error);
void trigger_free(Trigger *trigger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trigger, trigger_free)

/* Starts on the CPUs that have come online. An event does not survive its CPU going offline, however briefly. */
void trigger_follow_cpus(Trigger *trigger, long online);
