"""A whole-host sampler's CPU, memory and bytes beside `perf record`, and how many of its stacks are complete."""

import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import SOURCE, run
from measure import print_table, progress
from server import Server

sys.path.append(str(SOURCE / "tests/sampler"))
from sampling import DEBIAN_PROGRAMS, HostSampler, OwnCgroup  # noqa: E402

HZ, FAST_HZ, PROCESSES, ROUNDS, WARM_UP_S = 99, 4999, 500, 5, 3
PERF_MODES = {"perf record -g": ["-g"], "perf record --call-graph dwarf": ["--call-graph", "dwarf"]}
BUILD_LOOP = f"while :; do gcc -O2 -S -o - {SOURCE}/tests/bpf/programs/mix.c | xz -9 | wc -c; done"
# A fixed amount of work, twenty calls deep or so. Other tenants of the machine only ever slow it, so a quick run counts.
TIMED = ["/usr/bin/python3", "-c", """import json, re, timeit
work = lambda: re.sub('[0-9]+', str, json.dumps(sorted(range(999), key=hex)))
print(sorted(timeit.repeat(work, number=30, repeat=40))[4])"""]


@dataclass
class Usage:
    cpu_s: float  # of the tool's own process
    memory: int  # peak resident bytes, and those of its BPF maps
    resident: int  # bytes now

    @staticmethod
    def of(pid: int) -> "Usage":
        peak, now = re.findall(r"Vm(?:HWM|RSS):\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
        descriptors = run("sh", "-c", f"cat /proc/{pid}/fdinfo/*", check=False).stdout
        # CPUCLOCK_SCHED of a process, as clock_getcpuclockid makes it.
        cpu_s = time.clock_gettime(~pid << 3 | 2)
        maps = sum(map(int, re.findall(r"^memlock:\s+(\d+)", descriptors, re.M)))
        return Usage(cpu_s, int(peak) * 1024 + maps, int(now) * 1024)


@contextmanager
def profiling(tool: str, cgroup: OwnCgroup, hz: int, output: Path, window_s: int = 60) -> Iterator[int]:
    """Gives the tool's pid once it is sampling. Its messages end up beside its output."""
    if tool == "anneal-sampler":
        with HostSampler(cgroup, "-F", hz, "--cpu-budget", 100, "--interval", window_s, "-o", output) as sampler:
            yield sampler.process.pid
        output.with_suffix(".log").write_text(sampler.last_log)
        return
    words = ["perf", "record", "-N", "-B", "-a", "-e", "cpu-clock", "-G", cgroup.path, "-F", str(hz), *PERF_MODES[tool]]
    with subprocess.Popen([*words, "-D", "1", "-o", output], stderr=subprocess.PIPE, text=True) as perf:
        next(line for line in perf.stderr if "enabled" in line)
        try:
            yield perf.pid
        finally:
            perf.send_signal(signal.SIGINT)
            perf.communicate()


def program_seconds(output: Path) -> float:
    """What the sampler says that its BPF programs took for each sample."""
    said = output.with_suffix(".log").read_text()
    parts = {kind: (int(count), float(each)) for count, kind, each in re.findall(r"(\d+) (samples|stacks).*each took (\S+) us", said)}
    return sum(count * each for count, each in parts.values()) / parts["stacks"][0] / 1e6


def interruption_costs(tools: list[str], output: Path) -> dict[str, float]:
    """Seconds that each sample takes from the program, timer interrupt included: from its slowdown at a high rate."""
    costs: dict[str, list[float]] = {tool: [] for tool in tools}
    with OwnCgroup() as cgroup:
        timed = lambda: float(run(*cgroup.command(*TIMED)).stdout)
        for _ in range(ROUNDS):
            for tool in tools:
                plain = timed()
                with profiling(tool, cgroup, FAST_HZ, output):
                    costs[tool].append((1 - plain / timed()) / FAST_HZ)
    return {tool: statistics.median(values) for tool, values in costs.items()}


def start_processes(cgroup: OwnCgroup, stack: ExitStack) -> None:
    """Three interpreters and a build keep the CPUs busy, and the rest sleep. They end with the cgroup."""
    sleepers = ["sh", "-c", f"for i in $(seq {PROCESSES - 5}); do sleep 9999 & done; wait"]
    for number, command in enumerate([*DEBIAN_PROGRAMS, ["sh", "-c", BUILD_LOOP], sleepers]):
        process = subprocess.Popen(cgroup.command(*command, inside=f"s{number}.service"), stdout=subprocess.DEVNULL)
        stack.enter_context(process)
        stack.callback(process.kill)


def main(arguments: list[str]) -> None:
    seconds = int(arguments[0]) if arguments else 60
    tools, cpus = ["anneal-sampler", *PERF_MODES], int(run("nproc").stdout)
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        progress(f"timing a program under each tool at {FAST_HZ} Hz")
        costs = interruption_costs(tools, directory / "fast")

        progress(f"running all the tools on {PROCESSES} processes for {seconds} s, beside a dormant sampler")
        server, cgroup = stack.enter_context(Server()), stack.enter_context(OwnCgroup())
        start_processes(cgroup, stack)
        outputs = {tool: directory / str(number) for number, tool in enumerate(tools)}
        with ExitStack() as running:
            dormant = running.enter_context(HostSampler(cgroup, "--dormant", "--spool", directory / "spool", env=server.env))
            server.anneal("profile", "--service", "s0", "--seconds", 1)
            pids = {tool: running.enter_context(profiling(tool, cgroup, HZ, outputs[tool], seconds)) for tool in tools}
            pids["dormant"] = dormant.process.pid
            # The first tables are loaded only once. One window ends in what follows.
            time.sleep(WARM_UP_S)
            before = {name: Usage.of(pid) for name, pid in pids.items()}
            time.sleep(seconds)
            after = {name: Usage.of(pid) for name, pid in pids.items()}
        own = {name: (after[name].cpu_s - before[name].cpu_s) / seconds for name in pids}
        # Caches are colder at the low rate, and the stacks deeper. Only our own tool can say by how much.
        interrupt = costs[tools[0]] - program_seconds(directory / "fast")
        costs[tools[0]] = interrupt + program_seconds(outputs[tools[0]])
        sizes = {tool: path.stat().st_size for tool, path in outputs.items()}
        rows = [
            [tool, f"{costs[tool] * 1e6:.1f} µs", f"{own[tool] / cpus:.3%}", f"{costs[tool] * HZ + own[tool] / cpus:.2%}",
             f"{after[tool].memory / 1e6:.0f} MB", f"{sizes[tool] / 1e3:,.0f} KB", f"{sizes[tool] / sizes[tools[0]]:.1f}"]
            for tool in tools
        ]
        print_table(["Tool", "A sample", "Own process", f"CPU at {HZ} Hz", "Memory", "Output", "Times ours"], rows)
        print(f"Of the sampler's sample, the interrupt itself is {interrupt * 1e6:.1f} µs; below 5, the machine was too noisy")
        print(f"Dormant, after a job: {own['dormant']:.4%} of one CPU, {after['dormant'].resident / 1e6:.1f} MB")
        print(outputs[tools[0]].with_suffix(".log").read_text())
