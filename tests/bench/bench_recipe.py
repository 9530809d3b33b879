"""The best whole recipe (ThinLTO, sample PGO, then BOLT), in its first release and after production ran its own output."""

from bench_gain import report
from builds import time_builds
from measure import progress
from programs import PROGRAMS, TUNED_ON
from recipes import first_release, from_samples, instrumented, next_release, plain, with_bolt, with_thin_lto

ORDERS, ROUNDS = 3, 5


def main(arguments: list[str]) -> None:
    results = {}
    for name in arguments or PROGRAMS:
        progress(f"building and timing {name}")
        program = with_thin_lto(PROGRAMS[name]())
        first = from_samples(first_release(program))
        baselines = {"plain": plain(program), "Instrumented": instrumented(program)}
        baselines["Timer samples"] = from_samples(first_release(program), "off")
        baselines["Before BOLT"] = first
        binaries = {label: [built.binary(order) for order in range(ORDERS)] for label, built in baselines.items()}
        second = next_release(program, with_bolt(first, 0))
        for label, built in (("Recipe", first), ("Recipe, round 2", second)):
            binaries[label] = [with_bolt(built, order) for order in range(ORDERS)]
        results[name] = time_builds(program.timed, binaries, ROUNDS)
    report(results, {"The first four": TUNED_ON, "All": list(results)})
