"""The production estimate for the demo's two builds, beside their timed gain."""

import json
import statistics
import time

from builds import FOR_PROFILING, build, convert, gain, record, time_builds
from measure import print_table, progress
from production import run_side_by_side
from programs import duktape
from recipes import plain
from server import Server

HOSTS, SECONDS, TIMING_ROUNDS = 6, 30, 24


def with_interval(change: dict) -> str:
    return f"{change['gain']:.1%} ({change['low']:.1%} to {change['high']:.1%})"


def main(arguments: list[str]) -> None:
    program = duktape()
    progress("building Duktape without and with a profile")
    base = plain(program).binary()
    profile = convert(record(base, program.training), base)
    optimized = build(program, [*FOR_PROFILING, f"-fprofile-sample-use={profile}"]).binary()

    with Server() as server:
        for release, binary, used in ("plain", base, "none"), ("optimized", optimized, profile):
            server.anneal("register", "duktape", binary, "--release", release, "--revision", "demo", "--profile", used)
        # The machine's own speed drifts, so the timing is done half before and half after.
        progress(f"timing both with no sampler, and running them on {HOSTS} stand-in hosts for {SECONDS} s")
        builds = {"plain": [base], "optimized": [optimized]}
        timings = time_builds(program.timed, builds, TIMING_ROUNDS // 2)
        run_side_by_side(server, "duktape", [base, optimized], program.timed, SECONDS, HOSTS)
        for release, (runs,) in time_builds(program.timed, builds, TIMING_ROUNDS // 2).items():
            timings[release][0] += runs
            server.anneal("report", "duktape", "--release", release, "-", input="\n".join(map(str, ["seconds", *timings[release][0]])))
        start = time.perf_counter()
        progress(server.anneal("gains", "duktape").stdout)
        answered = time.perf_counter() - start
        production = json.loads(server.anneal("gains", "duktape", "--json").stdout)["comparisons"][0]["production"]

    timed = gain(timings["plain"], timings["optimized"])
    agrees = production["low"] <= timed <= production["high"]
    rounds = [before / after - 1 for before, after in zip(timings["plain"][0], timings["optimized"][0])]
    low, _, high = statistics.quantiles(rounds)
    row = [f"{timed:.1%} ({low:.1%} to {high:.1%})", with_interval(production), "yes" if agrees else "no", f"{production['counting_cost']['build']:.2%}", f"{answered:.2f} s"]
    print_table(["Timed gain (quartiles)", "Production estimate", "Within the interval", "Cost of counting", "`anneal gains`"], [row])
