"""The production estimate for the demo's two builds, beside their timed gain."""

import json
import time

from builds import FOR_PROFILING, build, convert, gain, record, time_builds
from measure import print_table, progress
from production import run_side_by_side
from programs import duktape
from recipes import plain
from server import Server

HOSTS, SECONDS, TIMING_ROUNDS = 4, 30, 16


def with_interval(change: dict) -> str:
    return f"{change['gain']:.1%} ({change['low']:.1%} to {change['high']:.1%})"


def main(arguments: list[str]) -> None:
    program = duktape()
    progress("building Duktape without and with a profile")
    base = plain(program).binary()
    profile = convert(record(base, program.training), base)
    optimized = build(program, [*FOR_PROFILING, f"-fprofile-sample-use={profile}"]).binary()
    if arguments == ["--build-only"]:
        return

    with Server() as server:
        for release, binary, used in ("plain", base, "none"), ("optimized", optimized, profile):
            server.anneal("register", "duktape", binary, "--release", release, "--revision", "demo", "--profile", used)
        progress(f"running both on {HOSTS} stand-in hosts for {SECONDS} s")
        run_side_by_side(server, "duktape", [base, optimized], program.timed, SECONDS, HOSTS)
        progress(f"timing both {TIMING_ROUNDS} times, with no sampler")
        timings = time_builds(program.timed, {"plain": [base], "optimized": [optimized]}, TIMING_ROUNDS)
        for release, (runs,) in timings.items():
            server.anneal("report", "duktape", "--release", release, "-", input="seconds\n" + "\n".join(map(str, runs)))
        start = time.perf_counter()
        progress(server.anneal("gains", "duktape").stdout)
        answered = time.perf_counter() - start
        production = json.loads(server.anneal("gains", "duktape", "--json").stdout)["comparisons"][0]["production"]

    timed = gain(timings["plain"], timings["optimized"])
    agrees = production["low"] <= timed <= production["high"]
    row = [f"{timed:.1%}", with_interval(production), "yes" if agrees else "no", f"{production['counting_cost']['build']:.2%}", f"{answered:.2f} s"]
    print_table(["Timed gain", "Production estimate", "Within the interval", "Cost of counting", "`anneal gains`"], [row])
