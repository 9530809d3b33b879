#!/usr/bin/env bash
# aarch64.sh BUILD: boots Debian's arm64 kernel in qemu, where that build's sampler and `anneal convert` make a profile.
set -euo pipefail
here=$(dirname "$0") build=$1
cd "$(mktemp -d)"

kernel=$(apt-cache depends linux-image-cloud-arm64:arm64 | sed -n 's/.*Depends: //p')
apt-get -qq download "${kernel%:*}:arm64" busybox-static:arm64
dpkg-deb --fsys-tarfile linux-image*.deb | tar -x ./boot
dpkg-deb -x busybox*.deb guest
mkdir guest/{dev,proc,sys,tmp}
cp "$build/anneal" "$build/anneal-sampler" guest/bin
for program in guest/bin/anneal*; do
    qemu-aarch64 /lib/ld-linux-aarch64.so.1 --list "$program"
done | grep -o '/lib/\S*' | sort -u | xargs cp --parents --dereference -t guest
aarch64-linux-gnu-gcc -O2 -g "$here/program.c" -o guest/bin/shop

cat >guest/init <<'TEXT'
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
uname -srm
anneal-sampler -F 200 -o /tmp/batches -- shop night 100000000
anneal convert /tmp/batches --binary /bin/shop --format symbol-order -o -
anneal-sampler -o /tmp/refused --stacks -- true
anneal-sampler -o /tmp/refused --branches lookahead -- true
anneal-sampler -o /tmp/refused
anneal-sampler check; echo "check: $?"
reboot -f
TEXT
chmod +x guest/init
(cd guest && find . | cpio --quiet -o -H newc) >initrd
timeout 600 qemu-system-aarch64 -M virt -cpu cortex-a72 -m 1024 -nodefaults -display none -no-reboot -serial stdio \
    -kernel boot/vmlinuz-* -initrd initrd -append 'quiet panic=-1' </dev/null | tee console

for expected in '^night' 'stacks are not supported' 'traces are not supported' 'hosts are not supported' '^check: 0'; do
    grep -q "$expected" console || { echo "missing: $expected" && exit 1; }
done
