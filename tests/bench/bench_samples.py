"""How the gain grows with the number of samples."""

from builds import SAMPLES, gain, time_builds
from measure import print_table, progress
from programs import PROGRAMS
from recipes import first_release, from_samples, plain

COUNTS = [SAMPLES // 100, SAMPLES // 10, SAMPLES, SAMPLES * 4]
ORDERS, ROUNDS = 4, 3


def main(arguments: list[str]) -> None:
    rows = []
    for name in arguments or ("sqlite", "duktape"):
        progress(f"building and timing {name}")
        program = PROGRAMS[name]()
        builds = {"plain": plain(program)} | {f"{count:,}": from_samples(first_release(program), samples=count) for count in COUNTS}
        binaries = {label: [built.binary(order) for order in range(ORDERS)] for label, built in builds.items()}
        timings = time_builds(program.timed, binaries, ROUNDS)
        rows.append([name, *(f"{gain(timings['plain'], timings[label]):.1%}" for label in list(builds)[1:])])
    print_table(["Samples", *(f"{count:,}" for count in COUNTS)], rows)
