#!/usr/bin/env bash
# Runs a command while the tarball's sampler watches it from a root that has a shell and no library.
set -euo pipefail
mkdir -p /empty/{bin,dev,opt,proc,sys}
cp /bin/busybox /empty/bin
chroot /empty /bin/busybox --install -s /bin
tar -xf /shared/packages/anneal-sampler-*.tar.gz -C /empty/opt
ln -s /opt/"$(ls /empty/opt)"/bin/anneal-sampler /empty/bin
for directory in dev proc sys; do
    mount --rbind /$directory /empty/$directory
done

coproc sampled { read -r && exec "$@"; }
program=$!
chroot /empty anneal-sampler --pid $program -F 999 -e page-faults 2>/empty/log &
timeout 60 grep -m 1 taking < <(tail -F --pid=$! /empty/log)
echo >&"${sampled[1]}"
wait $! || { cat /empty/log && exit 1; }
