"""Whether samples at a real 99 Hz, when look-ahead's caches are cold, gain as much as the other benchmarks' quick ones.

Arguments name the programs. Each takes ten minutes to sample."""

from bench_gain import report
from builds import TRAINING_HZ, build, time_builds
from measure import progress
from programs import PROGRAMS
from recipes import first_release, instrumented, plain, profile_flags

ORDERS, ROUNDS = 4, 4


def main(arguments: list[str]) -> None:
    results = {}
    for name in arguments or ["sqlite"]:
        progress(f"sampling, building and timing {name}")
        program = PROGRAMS[name]()
        builds = {"plain": plain(program), "Instrumented": instrumented(program)}
        for hz in 99, TRAINING_HZ:
            builds[f"{hz:,} Hz"] = build(program, profile_flags(program, first_release(program).binary(), hz=hz))
        binaries = {label: [built.binary(order) for order in range(ORDERS)] for label, built in builds.items()}
        results[name] = time_builds(program.timed, binaries, ROUNDS)
    report(results, {"All": list(results)})
