"""Interleaved timing and result tables for the benchmarks."""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass


@dataclass
class Cost:
    wall: float  # seconds
    cpu: float  # user and system seconds, waited-for children included
    peak_bytes: int  # resident, of the largest process


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def cost_of(*command: object, **options: object) -> Cost:
    """Runs a command once, discarding its output unless told otherwise."""
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile("w+") as errors:
        # A child of ours would inherit Python's own peak memory, so time(1) starts it.
        words = ["/usr/bin/time", "-f", "%M", "-o", peak.name, *map(str, command)]
        start = time.perf_counter()
        child = subprocess.Popen(words, **{"stdout": subprocess.DEVNULL, "stderr": errors} | options)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            errors.seek(0)
            raise RuntimeError(f"{' '.join(words[5:])} exited with {child.returncode}:\n{errors.read()}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, int(peak.read()) * 1024)


def interleave(jobs: dict[Hashable, Callable[[], Cost]], rounds: int) -> dict[Hashable, list[Cost]]:
    """Runs every job once a round, in a shuffled order, so that drift in the machine hits all alike."""
    costs: dict[Hashable, list[Cost]] = {name: [] for name in jobs}
    shuffler = random.Random(1)
    for _ in range(rounds):
        for name in shuffler.sample(list(jobs), len(jobs)):
            costs[name].append(jobs[name]())
    return costs


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(*(statistics.median(getattr(cost, field) for cost in costs) for field in ("wall", "cpu", "peak_bytes")))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table, as docs/performance.md holds them."""
    lines = [list(header)] + [[str(cell) for cell in row] for row in rows]
    widths = [max(len(line[column]) for line in lines) for column in range(len(header))]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths)) + " |")
    print(flush=True)
