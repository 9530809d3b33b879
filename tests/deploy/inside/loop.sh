#!/usr/bin/env bash
# loop.sh NAME SAMPLE...: the whole loop, with installed programs and a running server.
# SAMPLE is a command that runs and samples the command that follows it.
set -euxo pipefail
name=$1 build=/srv/$1
shift

cmake -S "$(dirname "$0")" -B "$build" -DNAME="$name" -DCMAKE_BUILD_TYPE=Release >/dev/null
cmake --build "$build"
cp "$build/shop" "$build/first"
strip "$build/shop" -o "$build/stripped"
"$@" "$build/stripped" night 400000000

anneal pull "$name" --fresh --format symbol-order -o - | grep -x night
cmake --build "$build"
grep -c night "$build/shop.$name.gcc12"
[[ $(sha256sum <"$build/shop") != "$(sha256sum <"$build/first")" ]]
[[ $("$build/shop" night) == "$("$build/first" night)" ]]
anneal status "$name"
curl -fsS http://127.0.0.1:7460/ | grep assets/index.js
curl -fsS http://127.0.0.1:7460/assets/index.js | grep -c /v1/
