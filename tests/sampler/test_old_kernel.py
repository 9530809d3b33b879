"""Debian 12's own kernel, 6.1, in qemu. It also has a real device, whose every read qemu logs."""

import json
import re
import unittest

from batch_file import Recording
from guest import Guest
from harness import SAMPLER
from sampling import SamplerCase, StacksCase, symbol
from stack_file import COMPLETE, build_id, names, read_batches, stacks_of, total

SCRIPT = """
device=$(dirname $(grep -l 0x11e8 /sys/bus/pci/devices/*/device))
echo 1 > $device/enable
{sampler} --branches lookahead -F 500 -o /results/plain -- {subject} plain 2000
{sampler} --branches lookahead -F 500 -o /results/device -- {subject} device 1000 $device/resource0
"""

# The second CPU comes online after the start, and later goes and comes back.
HOST_SCRIPT = """
cpu=/sys/devices/system/cpu/cpu1/online
mkdir /cgroup; mount -t cgroup2 none /cgroup
as() {{ mkdir /cgroup/$1.service; sh -c "echo \\$\\$ > /cgroup/$1.service/cgroup.procs; exec taskset 2 {subject} $2 700"; }}
mkdir /cgroup/idle.service; sh -c "echo \\$\\$ > /cgroup/idle.service/cgroup.procs; exec {subject} asleep 1" & idle=$!
sleep 1; echo 0 > $cpu
G_MESSAGES_DEBUG=libbpf {sampler} --branches off --off-cpu --cpu-budget 100 -F 200 -o /results/host 2> /results/log &
until grep -q stopped /results/log || ! kill -0 $!; do sleep 1; done
echo 1 > $cpu; sleep 3; as new in_signal
echo 0 > $cpu; echo 1 > $cpu; sleep 5; as back waits
kill $!; wait $!; kill $idle; cat /results/log
"""

# The sampler counts a function's calls, for a server that is a script in the guest.
WORK_SCRIPT = """
ip link set lo up
cat > /server <<'END'
#!/bin/sh
while read -r name value && [ ${{#name}} -gt 1 ]; do [ "$name" = Content-Length: ] && length=${{value%?}}; done
head -c ${{length:-0}} | grep -a readings >> /results/requests
printf 'HTTP/1.0 200 OK\\r\\n\\r\\n%s' '{reply}'
END
chmod +x /server; nc -ll -p 7460 -e /server & sleep 1
ANNEAL_TOKEN=token {sampler} --branches off -F 1 --interval 2 --spool /tmp/spool -- {worker} serve &
until [ $(cat /results/requests | grep -c 'cpu_seconds\\|problem') -ge 2 ] || ! kill -0 $!; do sleep 1; done
kill $!; wait $!
"""


class Work(StacksCase):
    def test_calls_and_cpu_time(self):
        guest, worker = Guest(self.directory), self.compile("worker", source="worker.c")
        meter = {"id": 1, "build_id": build_id(worker), "kind": "function", "address": symbol(worker, "handle"), "max_cost": 0.05}
        guest.add_programs(SAMPLER, worker)
        guest.run(WORK_SCRIPT.format(sampler=SAMPLER, worker=worker, reply=json.dumps({"stored": True, "meters": [meter]})))
        readings = [one for line in (guest.results / "requests").read_text().splitlines() for one in json.loads(line)["readings"]]
        self.assertEqual([one["problem"] for one in readings if "problem" in one], [])
        seconds = sum(one["cpu_seconds"] + one["probing_seconds"] for one in readings)
        self.assertAlmostEqual(1000 * seconds / sum(one["work"] for one in readings), 1, delta=0.15)


class WholeHost(StacksCase):
    def test_stacks_of_every_process_as_cpus_come_and_go(self):
        guest = Guest(self.directory)
        guest.add_programs(SAMPLER, self.subject)
        console = guest.run(HOST_SCRIPT.format(sampler=SAMPLER, subject=self.subject))
        self.assertNotIn("cannot", console)
        batches = read_batches(guest.results / "host")
        for service, event, expected in (
            ("new", "cpu", ["burn", "handler", "in_signal"]),
            ("back", "cpu", ["burn", "waits"]),
            ("back", "off-cpu", ["waits"]),
        ):
            whole = [stack for stack in stacks_of(batches, event, service) if stack.end == COMPLETE]
            self.assertGreater(total(s for s in whole if names(s, self.subject) == [*expected, "outer", "main", "_start"]), 20)
        self.assertIn("ret_from_fork", {name for stack in stacks_of(batches, "off-cpu", "kernel") for name in stack.kernel})
        self.assertIn(["asleep", "outer", "main", "_start"], [names(stack, self.subject) for stack in stacks_of(batches, "off-cpu", "idle")])


class OldKernel(SamplerCase):
    def test_it_traces_and_never_reads_a_device(self):
        guest, log = Guest(self.directory), self.directory / "device reads"
        guest.add_programs(SAMPLER, self.subject)
        options = ["-device", "edu", "-trace", "memory_region_ops_read", "-D", log]
        console = guest.run(SCRIPT.format(sampler=SAMPLER, subject=self.subject), *options)
        self.assertRegex(console, r"Linux 6\.1\.")

        # An emulated CPU is so slow that a trace sees only five rounds or so.
        self.assert_three_to_one(Recording(guest.results / "plain"), self.subject, delta=0.4)
        self.assertGreater(Recording(guest.results / "device").trace_ends()["skipped: the process maps device memory"], 0)
        with open(log) as lines:
            self.assertEqual(sum("edu-mmio" in line for line in lines), int(re.search(r"reads (\d+)", console)[1]))


unittest.main()
