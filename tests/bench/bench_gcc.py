"""The gain from our profile with each GCC release, beside an empty profile and instrumented PGO.

Arguments narrow it: releases (12 to 16) and programs."""

import statistics
from pathlib import Path

from builds import Build, build, convert, digest, gain, record, script, time_builds
from downloads import cached, gcc
from harness import BUILD, run
from measure import print_table, progress
from programs import PROGRAMS, Program

RELEASES = ["12", "13", "14", "15", "16"]
CHEAPEST_PROGRAMS = ["lua", "duktape"]
LINK_ORDERS, ROUNDS = 3, 5


def instrumented(program: Program, compiler: Path) -> Build:
    def with_counts_in(directory: Path, flag: str) -> Build:
        return build(program, [flag, "-dumpdir", f"{directory}/"], compiler)

    def train(directory: Path) -> None:
        run("sh", "-c", script(with_counts_in(directory, "-fprofile-generate").binary(), program.training))
        if not any(directory.glob("*.gcda")):
            raise RuntimeError("the instrumented build wrote no counts")

    return with_counts_in(cached(f"instrumented/{digest(compiler, program, *program.sources)}", train), "-fprofile-use")


def builds_of(program: Program, release: str) -> dict[str, Build]:
    compiler = gcc(release)

    def optimized(profile: Path) -> Build:
        return build(program, [f"-fauto-profile={profile}", "-fprofile-partial-training"], compiler)

    def write_empty(directory: Path) -> None:
        (directory / "profile").write_bytes(run(BUILD / "tests/pgo/print_neutral", f"gcc{release}", text=False).stdout)

    plain = build(program, ["-g"], compiler)
    return {
        "-O2": plain,
        "Empty profile": optimized(cached(f"profiles/empty-gcc{release}", write_empty) / "profile"),
        "Anneal": optimized(convert(record(plain.binary(), program.training), plain.binary(), f"gcc{release}")),
        "Instrumented": instrumented(program, compiler),
    }


def main(arguments: list[str]) -> None:
    rows = []
    for release in [word for word in arguments if word in RELEASES] or RELEASES:
        gains: dict[str, dict[str, float]] = {}
        for name in [word for word in arguments if word not in RELEASES] or CHEAPEST_PROGRAMS:
            progress(f"GCC {release}: {name}")
            program = PROGRAMS[name]()
            builds = builds_of(program, release)
            binaries = {label: [one.binary(order) for order in range(LINK_ORDERS)] for label, one in builds.items()}
            timings = time_builds(program.timed, binaries, ROUNDS)
            gains[name] = {label: gain(timings["-O2"], timings[label]) for label in list(timings)[1:]}
        labels = list(next(iter(gains.values())))
        gains["mean"] = {
            label: statistics.geometric_mean(1 + one[label] for one in gains.values()) - 1 for label in labels
        }
        for name, one in gains.items():
            share = one["Anneal"] / one["Instrumented"]
            rows.append([release, name, *(f"{one[label]:+.1%}" for label in labels), f"{share:.0%}"])
    print_table(["GCC", "Program", *labels, "Share of instrumented"], rows)
