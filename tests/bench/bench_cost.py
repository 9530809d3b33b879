"""What sampling costs the sampled program, beside `perf record`: measured at a high rate and scaled to 99 Hz."""

import re
import statistics
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from builds import FOR_PROFILING, build, script
from harness import SAMPLER
from measure import Cost, cost_of, interleave, median, print_table, progress
from programs import PROGRAMS, TUNED_ON, Program

HZ = 9973
RUNS, ROUNDS = 3, 7


@dataclass
class Outcome(Cost):
    """The times are the sampled program's own."""

    messages: str


def timed_under(tool: list[object], command: str) -> Outcome:
    with tempfile.TemporaryFile("w+") as log:
        whole = cost_of(*tool, "bash", "-c", f"TIMEFORMAT='took %R %U %S'; time {{ {command}; }}", stderr=log)
        log.seek(0)
        messages = log.read()
    wall, user, system = map(float, re.search(r"took (\S+) (\S+) (\S+)", messages).groups())
    return Outcome(wall, user + system, whole.peak_bytes, messages)


def measure(program: Program, output: Path) -> list[list[str]]:
    binary = build(program, FOR_PROFILING).binary()
    command = "; ".join([script(binary, program.timed)] * RUNS)
    tools: dict[str, list[object]] = {
        "none": [],
        "perf record": ["perf", "record", "-q", "-N", "-B", "-e", "cpu-clock:u", "-F", HZ, "-o", output, "--"],
        "timer": [SAMPLER, "--branches", "off", "-F", HZ, "-o", output, "--"],
        "look-ahead": [SAMPLER, "--branches", "lookahead", "-F", HZ, "-o", output, "--"],
    }
    outcomes = interleave({name: partial(timed_under, tool, command) for name, tool in tools.items()}, ROUNDS)
    plain = median(outcomes.pop("none")).wall
    rows = []
    for name, runs in outcomes.items():
        # A run that takes t seconds gets HZ * t samples.
        seconds_each = (1 - plain / median(runs).wall) / HZ
        bounds = [int(bound) for one in runs for bound in re.findall(r"99.9% under (\d+)", one.messages)]
        slowest = f"{statistics.median(bounds):.0f} µs" if bounds else ""
        rows.append([program.name, name, f"{seconds_each * 1e6:.1f} µs", f"{seconds_each * 99:.2%}", slowest])
    return rows


def main(arguments: list[str]) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        for name in arguments or TUNED_ON:
            progress(f"timing {name} under each sampler")
            rows += measure(PROGRAMS[name](), Path(directory) / "output")
    print_table(["Program", "Sampler", "A sample", "At 99 Hz", "99.9% in the kernel under"], rows)
