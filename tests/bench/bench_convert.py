"""The time and peak memory of `anneal convert`, beside llvm-profgen and `perf script`.

This machine may have no branch hardware, so the recordings are made up: traces of 32 branches, drawn from the
counts that the sampler measured in the real program."""

import os
import random
import re
import shlex
import shutil
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

from builds import FOR_PROFILING, build, convert, record
from harness import ANNEAL
from measure import Cost, cost_of, interleave, median, print_table, progress
from programs import PROGRAMS
from recordings import ROUND, PerfEvent, Process, Trace, build_id, build_id_record

DISTINCT_TRACES, ROUNDS = 20000, 3
DEFAULT_CASES = {"lua": [1], "sqlite": [1, 10], "re2c": [1]}  # how many times the traces are repeated


def draw_traces(counts: str, how_many: int) -> list[Trace]:
    ranges, branches = defaultdict(dict), defaultdict(dict)
    for start, arrow, end, count in re.findall(r"(\w+)-(>?)(\w+):(\d+)", counts):
        if start != "0" and end != "0":
            (branches if arrow else ranges)[int(start, 16)][int(end, 16)] = int(count)
    dice = random.Random(1)

    def pick(weights: dict[int, int]) -> int:
        return dice.choices(list(weights), list(weights.values()))[0]

    traces = []
    for source in dice.choices(
        list(branches), [sum(targets.values()) for targets in branches.values()], k=2 * how_many
    ):
        trace = []
        while len(trace) < 32 and source in branches:
            trace.append((source, target := pick(branches[source])))
            source = pick(ranges[target]) if target in ranges else None
        if len(trace) > 1:
            traces.append(trace)
        if len(traces) == how_many:
            break
    return traces


def write_perf_data(path: Path, binary: Path, traces: list[Trace], repeats: int) -> None:
    event, process = PerfEvent(), Process(binary, bias=0x55D000000000)
    records = [event.mapping(process, 1)]
    for time in range(repeats * len(traces)):
        records += [event.sample(process, traces[time % len(traces)], time + 2)] + [ROUND] * (time % 500 == 0)
    path.write_bytes(event.file(b"".join(records), build_id_record(binary, build_id(binary))))


def compare(work: Path, binary: Path, source: Path, their_command: str) -> list[str]:
    def ours(first_contact: bool) -> Cost:
        if first_contact:
            shutil.rmtree(work / "empty", ignore_errors=True)
        environment = os.environ | {"XDG_CACHE_HOME": str(work / ("empty" if first_contact else "cache"))}
        return cost_of(ANNEAL, "convert", source, "--binary", binary, "-o", work / "ours", env=environment)

    ours(False)
    jobs = {
        "peer": partial(cost_of, "sh", "-c", their_command),
        "first": partial(ours, True),
        "again": partial(ours, False),
    }
    peer, first, again = (median(costs) for costs in interleave(jobs, ROUNDS).values())
    cells = [f"{peer.wall * 1000:.0f} ms, {peer.peak_bytes / 1e6:.0f} MB"]
    for cost in first, again:
        cells.append(f"{cost.wall * 1000:.0f} ms ({peer.wall / cost.wall:.1f}x), {cost.peak_bytes / 1e6:.0f} MB")
    return cells


def measure(name: str, work: Path) -> list[list[str]]:
    program = PROGRAMS[name]()
    binary = build(program, FOR_PROFILING).binary()
    counts = convert(record(binary, program.training), binary, "counts")
    data, text = work / "perf.data", work / "perf.txt"
    profgen = shlex.join(["llvm-profgen-19", f"--binary={binary}", f"--output={work}/theirs"])
    script = shlex.join(["perf", "script", "-i", str(data), "--show-mmap-events", "-F", "ip,brstack"]) + f" >{text}"

    rows = [
        [
            name,
            "raw counts",
            *compare(work, binary, counts, f"{profgen} --unsymbolized-profile={counts} --use-offset=0"),
        ]
    ]
    traces = draw_traces(counts.read_text(), DISTINCT_TRACES)
    for repeats in DEFAULT_CASES.get(name, [1]):
        write_perf_data(data, binary, traces, repeats)
        size = f"{repeats * len(traces):,} samples"
        rows.append(
            [name, f"perf.data, {size}", *compare(work, binary, data, f"{script} && {profgen} --perfscript={text}")]
        )
        rows.append([name, f"text, {size}", *compare(work, binary, text, f"{profgen} --perfscript={text}")])
    return rows


def main(arguments: list[str]) -> None:
    rows = []
    for name in arguments or DEFAULT_CASES:
        progress(name)
        with tempfile.TemporaryDirectory() as work:
            rows += measure(name, Path(work))
    print_table(["Program", "Input", "llvm-profgen", "Anneal, first contact", "Anneal, index cached"], rows)
