"""How much of its gain a profile keeps on the program's next release, and what counts as drift.

The step is from Debian 12's release of each program to Debian 13's. Arguments name the programs."""

import json
import os
import statistics
from dataclasses import replace
from pathlib import Path

from builds import FOR_PROFILING, Build, build, convert, digest, gain, record, time_builds
from downloads import cached
from harness import ANNEAL, BUILD, run
from measure import print_table, progress
from programs import PROGRAMS, Program
from recipes import first_release, from_samples, profile_flags

DEFAULT_PROGRAMS = ["sqlite", "zstd", "lua"]
NEXT_SUITE = "trixie"
LINK_ORDERS, ROUNDS = 3, 5


def sampled(program: Program, one: Build, timed: bool = False, samples: int = 60000) -> tuple[Path, Path]:
    """A recording and its binary."""
    return record(one.binary(), program.timed if timed else program.training, samples=samples), one.binary()


def with_profile(program: Program, profile: Path) -> Build:
    return build(program, [*FOR_PROFILING, f"-fprofile-sample-use={profile}"])


def in_one_place(program: Program) -> Program:
    """Probes name static functions by their file's path, which in a real build does not change with the release."""
    return replace(program, flags=[*program.flags, f"-ffile-prefix-map={os.path.commonpath(program.sources)}=."])


def fitted(source: tuple[Path, Path], newer_build: Path) -> Path:
    """What the server serves once the newer build is registered, before it has any samples."""

    def write(directory: Path) -> None:
        run(ANNEAL, "convert", source[0], "--binary", source[1], "--fit-to", newer_build, "-o", directory / "profile")

    return cached(f"profiles/fitted-{digest(ANNEAL, *source, newer_build)}", write) / "profile"


def drift_cell(published: tuple[Path, Path], candidate: tuple[Path, Path]) -> str:
    report = json.loads(run(BUILD / "tests/pgo/compare_builds", *published, *candidate).stdout)
    matches = f", {report['match']:.0%} matches" if report["match"] < 0.99 else ""
    return f"{report['drift']:.2f}{' (publishes)' * report['publishes']}{matches}"


def measure(name: str) -> tuple[dict[str, float], list[str]]:
    old, new = PROGRAMS[name](), PROGRAMS[name](NEXT_SUITE)
    old_plain, new_plain = build(old, FOR_PROFILING), build(new, FOR_PROFILING)
    stale, fresh = sampled(old, old_plain), sampled(new, new_plain)
    builds = {
        "-O2": new_plain,
        "Fresh profile": with_profile(new, convert(*fresh)),
        "Old profile": with_profile(new, convert(*stale)),
        "Old profile, fitted": with_profile(new, fitted(stale, new_plain.binary())),
        "Probes, fresh": from_samples(first_release(in_one_place(new))),
        "Probes, old": build(in_one_place(new), profile_flags(old, first_release(in_one_place(old)).binary())),
    }
    timings = time_builds(
        new.timed, {label: [one.binary(order) for order in range(LINK_ORDERS)] for label, one in builds.items()}, ROUNDS
    )
    drifts = [
        drift_cell(fresh, sampled(new, new_plain, samples=10000)),
        drift_cell(fresh, sampled(new, builds["Fresh profile"], samples=10000)),
        drift_cell(fresh, sampled(new, new_plain, timed=True, samples=10000)),
        drift_cell(stale, fresh),
    ]
    return {label: gain(timings["-O2"], timings[label]) for label in list(timings)[1:]}, drifts


def main(arguments: list[str]) -> None:
    gains, drifts = {}, []
    for name in arguments or DEFAULT_PROGRAMS:
        progress(name)
        gains[name], cells = measure(name)
        drifts.append([name, *cells])
    labels = list(next(iter(gains.values())))
    gains["mean"] = {label: statistics.geometric_mean(1 + one[label] for one in gains.values()) - 1 for label in labels}
    rows = []
    for name, one in gains.items():
        cells = []
        for label in labels:
            fresh = one["Probes, fresh" if label.startswith("Probes") else "Fresh profile"]
            cells.append(f"{one[label]:+.1%} ({one[label] / fresh:.0%})")
        rows.append([name, *cells])
    print_table(["Program", *labels], rows)
    print_table(
        ["Drift after", "The same workload", "A rebuild with the profile", "Another workload", "The release"], drifts
    )
