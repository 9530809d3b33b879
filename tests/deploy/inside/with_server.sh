#!/usr/bin/env bash
# with_server.sh COMMAND...: runs a command as the client of a new server, whose data is in $ANNEAL_DATA.
set -euo pipefail
coproc server { exec anneal server; }
trap 'kill $!; wait $!' EXIT
read -r <&"${server[0]}"
ANNEAL_TOKEN=$(cat "$ANNEAL_DATA/admin.token") "$@"
