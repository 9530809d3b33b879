#!/usr/bin/env bash
# man_pages.sh PROGRAM DIRECTORY: writes a page for the program and for each of its commands, from their --help.
set -euo pipefail
here=$(dirname "$0") program=$1 directory=$2
# shellcheck source=deploy/help/completion.sh
source "$here/completion.sh"
version=$("$program" --version)

write_pages() { # COMMAND_WORD...
    local name="${program##*/}${*:+ $*}" help commands command
    help=$("$program" "$@" --help)
    commands=$(_anneal_commands <<<"$help")
    for command in $commands; do
        write_pages "$@" "$command"
    done
    name=${name// /-}
    awk -v name="$name" -v version="$version" -v commands="${commands//$'\n'/ }" -f "$here/man_page.awk" \
        <<<"${help//…/...}" >"$directory/$name.1"
}

mkdir -p "$directory"
rm -f "$directory"/*.1
write_pages
