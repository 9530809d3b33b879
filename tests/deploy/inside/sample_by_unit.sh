#!/usr/bin/env bash
# Runs a command as another user's service, from a file that only that user can reach, while anneal-sampler.service runs.
set -euo pipefail
install -d -o nobody -m 700 /home/nobody
install -o nobody -m 700 "$1" /home/nobody/shop
systemctl enable --now anneal-sampler
timeout 60 grep -m 1 'until it is stopped' < <(timeout 60 journalctl --follow --lines=all --unit anneal-sampler)
systemd-run --wait --unit=shop --slice=shop --uid=nobody /home/nobody/shop "${@:2}"
systemctl stop anneal-sampler
