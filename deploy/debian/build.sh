#!/usr/bin/env bash
# build.sh BUILD OUTPUT: makes the two Debian packages from a finished build.
set -euo pipefail
here=$(dirname "$0") output=$2
ANNEAL_BUILD=$(realpath "$1")
export ANNEAL_BUILD DEB_BUILD_OPTIONS=noautodbgsym
version=$("$ANNEAL_BUILD/anneal" --version | cut -d ' ' -f 2)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

mkdir -p "$scratch/anneal" "$output"
cp -rL "$here" "$here/../etc" "$scratch/anneal"
cat >"$scratch/anneal/debian/changelog" <<TEXT
anneal ($version) stable; urgency=medium

  * Anneal $version.

 -- $(sed -n 's/^Maintainer: //p' "$here/control")  $(date -R -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")
TEXT
if ! (cd "$scratch/anneal" && dpkg-buildpackage --build=binary --no-sign --no-check-builddeps) >"$scratch/log" 2>&1; then
    cat "$scratch/log" >&2
    exit 1
fi
rm -f "$output"/*.deb
mv "$scratch"/*.deb "$output"
