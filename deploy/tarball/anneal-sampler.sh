#!/bin/sh
# Runs the sampler with the loader and libraries beside it. No variable is set, so a sampled command inherits none.
# lib/anneal-sampler is a link to the loader, which gives the process its name.
home=$(dirname "$(readlink -f "$0")")/..
exec "$home/lib/anneal-sampler" --library-path "$home/lib" "$home/libexec/anneal-sampler" "$@"
