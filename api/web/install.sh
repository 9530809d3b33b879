#!/bin/sh
# Installs what the lock file names, unless that is there already. All build directories share the result.
set -eu
cd "$(dirname "$0")"
exec 9<.
flock 9
cmp -s package-lock.json node_modules/.installed && exit
npm ci --loglevel=error --prefer-offline >/dev/null
cp package-lock.json node_modules/.installed
