#!/bin/sh
# enter.sh ROOT SHARED ARCHIVES COMMAND...: runs a command with ROOT as /. Call it in a new mount namespace.
# SHARED appears as /shared, and ARCHIVES as apt's cache.
set -eu
root=$1 shared=$2 archives=$3
shift 3

mount --bind "$root" "$root"
cd "$root"
mkdir -p shared
mount --bind "$shared" shared
mount --bind "$archives" var/cache/apt/archives
mount -t proc proc proc
mount -t tmpfs -o mode=755 dev dev
mkdir dev/pts dev/shm
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/fd /dev/stdin /dev/stdout /dev/stderr dev
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx
mount -t tmpfs shm dev/shm

if [ $$ = 1 ]; then
    # An init system follows. It cannot change the kernel's settings, but gets a stand-in for one, at Debian's default.
    mount -t sysfs -o ro sysfs sys
    mount -t cgroup2 cgroup2 sys/fs/cgroup
    mount --bind -o ro proc/sys proc/sys
    echo 3 >dev/perf_event_paranoid
    mount --bind dev/perf_event_paranoid proc/sys/kernel/perf_event_paranoid
    mount -t tmpfs -o mode=755 run run
else
    mount -t sysfs sysfs sys
    mount --rbind /sys/fs/cgroup sys/fs/cgroup
fi

pivot_root . mnt
umount --lazy /mnt
# systemd hands credentials to a service by a mount that must spread. It cannot spread back to the host.
[ $$ != 1 ] || mount --make-rshared /
cd /root
exec "$@"
