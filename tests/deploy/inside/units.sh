#!/usr/bin/env bash
# Follows docs/operating.md on a booted machine that has the packages, and runs the loop through the units.
set -euxo pipefail
here=$(dirname "$0")
cd /
trap 'journalctl --no-pager -n 60 -u "anneal*"' ERR

systemd-analyze verify anneal-server.service anneal-sampler.service
systemd-analyze security --threshold=20 anneal-server.service | tail -1
systemd-analyze security --threshold=35 anneal-sampler.service | tail -1
[[ $(systemctl is-active anneal-server anneal-sampler || true) == $'inactive\ninactive' ]]
[[ $(cat /proc/sys/kernel/perf_event_paranoid) == 2 ]]

systemctl enable --now anneal-server
ANNEAL_TOKEN=$(cat /var/lib/anneal/admin.token)
export ANNEAL_TOKEN
anneal token create --role sampler -o /etc/anneal/sampler.token
systemctl start shop.slice
echo 'ANNEAL_SAMPLER_OPTIONS=--cgroup /shop.slice --off-cpu -e page-faults -F 999 --cpu-budget 100' >>/etc/anneal/sampler.env

# What the sampler finds under its hardening is what it finds as root.
additions=/run/systemd/system/anneal-sampler.service.d
mkdir -p $additions
cat >$additions/check.conf <<'TEXT'
[Service]
Type=oneshot
Restart=no
ExecStart=
ExecStart=anneal-sampler check --token-file %d/token
StandardOutput=truncate:/root/check.txt
TEXT
systemctl daemon-reload
systemctl start anneal-sampler
anneal-sampler check | diff - /root/check.txt
cat /root/check.txt
rm $additions/check.conf
systemctl daemon-reload

"$here/loop.sh" by-unit "$here/sample_by_unit.sh"
anneal stacks --service shop --format folded | grep 'main;night'
anneal stacks --service shop --event off-cpu --format folded | grep -c 'schedule'

# With the addition in docs/operating.md, it counts calls.
printf '[Service]\nAmbientCapabilities=CAP_SYS_ADMIN\nCapabilityBoundingSet=CAP_SYS_ADMIN\n' >$additions/calls.conf
echo 'ANNEAL_SAMPLER_OPTIONS=--cgroup /shop.slice --interval 1 --heartbeat 1' >>/etc/anneal/sampler.env
anneal work by-unit --function night --max-cost 5
systemctl daemon-reload
systemctl start anneal-sampler
systemd-run --unit=shop --slice=shop --uid=nobody sh -c 'while /home/nobody/shop night 9000000; do sleep 0.1; done >/dev/null'
readings=(runuser -u anneal -- psql -At -h /var/lib/anneal/postgres postgres -c 'SELECT work FROM work_periods WHERE work > 0')
timeout 60 sh -c 'until "$@" | grep .; do sleep 1; done' sh "${readings[@]}"
systemctl stop shop anneal-sampler

runuser -u anneal -- anneal backup /tmp/backup --config /etc/anneal/server.conf
dpkg -i /shared/packages/anneal_*.deb
systemctl is-active anneal-server
systemctl kill --signal=KILL anneal-server
systemctl restart anneal-server
anneal pull by-unit --format gcc12 -o /tmp/profile
systemctl stop anneal-server
[[ $(systemctl show --value -p Result anneal-server) == success ]]

man -w anneal anneal-pull anneal-sampler
dpkg --purge anneal anneal-sampler
[[ -s /var/lib/anneal/admin.token ]]
