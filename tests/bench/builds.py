"""Builds, profiles and times the benchmark programs. Objects and profiles are cached by all that they depend on."""

import hashlib
import itertools
import math
import os
import random
import re
import shlex
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from downloads import cached
from harness import ANNEAL, SAMPLER, run
from measure import cost_of
from programs import Program, Workload

CLANG = "clang-19"
FOR_PROFILING = ["-gline-tables-only", "-fdebug-info-for-profiling"]
SAMPLES = 60000  # ten minutes of one core at 99 Hz
TRAINING_HZ = 7919


def digest(*parts: object) -> str:
    """Of the parts' text, and of the content of each file that one of them names, as in -fprofile-use=FILE."""
    summed = hashlib.sha256()
    for part in map(str, parts):
        path = Path(part.rpartition("=")[2])
        summed.update(part.encode() + b"\0" + (path.read_bytes() if path.is_absolute() and path.is_file() else b""))
    return summed.hexdigest()[:16]


@dataclass
class Build:
    program: Program
    objects: list[Path]
    link: list[str]  # the command, without inputs or output

    def binary(self, order: int = 0) -> Path:
        """Linked in that order. Order 0 is the natural one; the others shuffle the objects and shift all the code."""

        def link(directory: Path) -> None:
            shuffler, objects = random.Random(order), list(self.objects)
            if order:
                shuffler.shuffle(objects)
                objects.insert(0, directory / "gap.s")
                gap = f'.section .text.unlikely,"ax"\n.skip {16 * shuffler.randrange(1, 256)}\n.section .note.GNU-stack\n'
                objects[0].write_text(gap)
            run(*self.link, *objects, *self.program.libraries, "-o", directory / self.program.name)

        return cached(f"binaries/{digest(order, *self.link, self.objects[0].parent)}", link) / self.program.name


def build(program: Program, flags: Sequence[object] = (), compiler: object = CLANG, link_flags: Sequence[object] = ()) -> Build:
    """Compiles as PIE at -O2. The C++ driver is the C compiler's namesake."""
    if program.is_cxx:
        compiler = re.sub(r"gcc(?=[^/]*$)", "g++", re.sub(r"clang(?=[^/]*$)", "clang++", str(compiler)))
    command = [str(word) for word in (compiler, "-O2", "-fPIE", "-w", *flags)]

    def compile_all(directory: Path) -> None:
        def compile_one(number: int) -> None:
            run(*command, *program.flags, "-c", program.sources[number], "-o", directory / f"{number}.o")

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(compile_one, range(len(program.sources))))

    directory = cached(f"objects/{digest(program.flags, *command, *program.sources)}", compile_all)
    objects = [directory / f"{number}.o" for number in range(len(program.sources))]
    return Build(program, objects, [*command, "-pie", "-Wl,--build-id", *map(str, link_flags)])


def script(binary: Path, workload: Workload) -> str:
    """The workload as one shell command."""
    return " && ".join(shlex.join(map(str, [binary, *arguments])) + " >/dev/null" for arguments in workload)


def record(binary: Path, workload: Workload, branches: str = "lookahead", samples: int = SAMPLES, hz: int = TRAINING_HZ) -> Path:
    """The sampler's file for as many runs of the workload as give about that many samples."""

    def sample(directory: Path) -> None:
        seconds = cost_of("sh", "-c", script(binary, workload)).cpu
        seconds *= 1 + 0.15 * hz / TRAINING_HZ  # sampling fast slows the program
        runs = math.ceil(samples / hz / seconds)
        frequency = round(samples / runs / seconds)
        loop = f"for run in $(seq {runs}); do {script(binary, workload)}; done"
        run(SAMPLER, "--branches", branches, "-F", frequency, "-o", directory / "batches", "--", "sh", "-c", loop)

    return cached(f"samples/{digest(SAMPLER, binary, workload, branches, samples, hz)}", sample) / "batches"


def convert(batches: Path, binary: Path, profile_format: str = "llvm") -> Path:
    """The profile, under a name that depends only on its bytes, so that an equal one reuses the objects."""
    with tempfile.NamedTemporaryFile() as output:
        run(ANNEAL, "convert", batches, "--binary", binary, "--format", profile_format, "-o", output.name)
        content = Path(output.name).read_bytes()
    name = hashlib.sha256(content).hexdigest()[:16]
    return cached(f"profiles/{name}", lambda directory: (directory / "profile").write_bytes(content)) / "profile"


def instrumented_profile(program: Program, flags: Sequence[object] = (), link_flags: Sequence[object] = ()) -> Path:
    """For clang's -fprofile-use."""
    binary = build(program, [*flags, "-fprofile-generate"], link_flags=link_flags).binary()

    def train(directory: Path) -> None:
        run("sh", "-c", script(binary, program.training), env=os.environ | {"LLVM_PROFILE_FILE": f"{directory}/%p.raw"})
        run("llvm-profdata-19", "merge", "-o", directory / "profile", *directory.glob("*.raw"))

    return cached(f"instrumented/{digest(binary, program.training)}", train) / "profile"


# For each link order, the CPU seconds of each round.
Timings = list[list[float]]


def run_together(commands: list[str]) -> list[float]:
    """Their CPU seconds, when all share one core. The scheduler interleaves them every few milliseconds, so a slow
    spell of the machine hits all alike; that leaves a third of the noise of running them in turn."""
    core = {max(os.sched_getaffinity(0))}
    children = [subprocess.Popen(["sh", "-c", line], preexec_fn=lambda: os.sched_setaffinity(0, core)) for line in commands]
    seconds = []
    for child in children:
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            raise RuntimeError(f"{child.args[-1]} failed")
        seconds.append(usage.ru_utime + usage.ru_stime)
    return seconds


def time_builds(workload: Workload, binaries: dict[str, list[Path]], rounds: int, in_turn: bool = False) -> dict[str, Timings]:
    """Times the builds against each other in each link order, after checking that all print the same."""

    def answer(binary: Path) -> str:
        return "".join(re.sub(r"[\d.]+s$", "", run(binary, *arguments).stdout, flags=re.MULTILINE) for arguments in workload)

    if len({answer(orders[0]) for orders in binaries.values()}) != 1:
        raise RuntimeError(f"the builds give different results: {binaries}")
    timings = {label: [[] for _ in orders] for label, orders in binaries.items()}
    shuffler = random.Random(1)
    for _, order in itertools.product(range(rounds), range(max(map(len, binaries.values())))):
        labels = [label for label in shuffler.sample(list(binaries), len(binaries)) if order < len(binaries[label])]
        commands = [script(binaries[label][order], workload) for label in labels]
        seconds = [run_together([command])[0] for command in commands] if in_turn else run_together(commands)
        for label, taken in zip(labels, seconds):
            timings[label][order].append(taken)
    return timings


def typical(timings: Timings) -> float:
    """The geometric mean, over link orders, of the median round."""
    return statistics.geometric_mean(statistics.median(runs) for runs in timings)


def gain(base: Timings, other: Timings) -> float:
    """From the ratios within each round. 0.1 means 10% faster."""
    return typical([[a / b for a, b in zip(*order)] for order in zip(base, other)]) - 1
