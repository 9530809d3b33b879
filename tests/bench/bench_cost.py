"""What sampling costs the sampled program, beside `perf record`: measured at a high rate and scaled to 99 Hz."""

import re
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from batch_file import Recording
from bench_footprint import Usage
from builds import FOR_PROFILING, build, script
from downloads import cached
from harness import SAMPLER, run
from measure import Cost, cost_of, interleave, median, print_table, progress
from programs import PROGRAMS, TUNED_ON, Program

HZ = 9973
RUNS, ROUNDS = 2, 9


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


def huge_program() -> Path:
    """100 MB of code, all equally cold, with a taken branch in every 32 bytes. It runs through it 100 times."""

    def assemble(directory: Path) -> None:
        block = ".quad 0x1aeb90c0ff48, 0, 0, 0"  # inc rax; nop; jmp to the next block
        text = f".globl main\nmain: mov $100, %ecx\n1:\n.rept {(100 << 20) // 32}\n{block}\n.endr\n"
        text += "dec %ecx\njnz 1b\nxor %eax, %eax\nret\n.section .note.GNU-stack\n"
        run("gcc", "-x", "assembler", "-", "-o", directory / "huge", input=text)

    return cached("huge-program", assemble) / "huge"


def measure_memory(output: Path) -> None:
    command = [SAMPLER, "--branches", "lookahead", "-F", "999", "-o", output, "sh", "-c", f"{huge_program()}; echo; cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as sampler:
        sampler.stdout.readline()
        memory = Usage.of(sampler.pid).memory
        sampler.communicate()
    recording = Recording(output)
    print(f"On 100 MB of code: {memory / 1e6:.0f} MB with the BPF maps, {len(recording.rows('huge', 'ranges')):,} ranges,")
    print(f"and {recording.dropped.total()} of {sum(recording.message['samples_taken']):,} samples dropped.")


def main(arguments: list[str]) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        for name in arguments or TUNED_ON:
            progress(f"timing {name} under each sampler")
            rows += measure(PROGRAMS[name](), Path(directory) / "output")
        measure_memory(Path(directory) / "output")
    print_table(["Program", "Sampler", "A sample", "At 99 Hz", "99.9% in the kernel under"], rows)
