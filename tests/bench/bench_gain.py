"""The gain from our profile over three rounds, beside timer samples alone and instrumented PGO, with clang 19."""

import random
import statistics
from collections.abc import Callable

from builds import Build, Timings, gain, time_builds
from measure import print_table, progress
from programs import PROGRAMS, TUNED_ON, Program
from recipes import first_release, from_samples, instrumented, plain

ORDERS, ROUNDS, RESAMPLINGS = 6, 3, 1000

# Program, then build
Results = dict[str, dict[str, Timings]]


def builds_of(program: Program) -> dict[str, Build]:
    builds = {"plain": plain(program), "Instrumented": instrumented(program)}
    last = first_release(program)
    builds["Timer samples"] = from_samples(last, "off")
    for label in ("Look-ahead", "Round 2", "Round 3"):
        builds[label] = last = from_samples(last)
    return builds


def mean_gain(results: Results, label: str) -> float:
    return statistics.geometric_mean(1 + gain(timings["plain"], timings[label]) for timings in results.values()) - 1


def resampled(results: Results, chance: random.Random) -> Results:
    """Link orders drawn again, and rounds within each, keeping each round's builds together."""

    def of_program(timings: dict[str, Timings]) -> dict[str, Timings]:
        orders = chance.choices(range(len(timings["plain"])), k=len(timings["plain"]))
        rounds = range(len(timings["plain"][0]))
        picks = [(order, chance.choices(rounds, k=len(rounds))) for order in orders]
        return {label: [[runs[order][at] for at in drawn] for order, drawn in picks] for label, runs in timings.items()}

    return {name: of_program(timings) for name, timings in results.items()}


def with_interval(results: Results, figure: Callable[[Results], float], form: str) -> str:
    """The figure and its 95% bootstrap interval."""
    chance = random.Random(1)
    cuts = statistics.quantiles((figure(resampled(results, chance)) for _ in range(RESAMPLINGS)), n=40)
    return f"{figure(results):{form}} ({cuts[0]:{form}} to {cuts[-1]:{form}})"


def report(results: Results, groups: dict[str, list[str]]) -> None:
    """Each program's gains, then each group's mean as a share of the instrumented one."""
    labels = list(next(iter(results.values())))[1:]
    rows = [[name, *(f"{gain(timings['plain'], timings[label]):.1%}" for label in labels)] for name, timings in results.items()]
    shares = []
    for title, names in groups.items():
        if set(names) <= results.keys():
            group = {name: results[name] for name in names}
            rows.append([title, *(f"{mean_gain(group, label):.1%}" for label in labels)])
            shares.append([title] + [
                with_interval(group, lambda drawn: mean_gain(drawn, label) / mean_gain(drawn, "Instrumented"), ".0%")
                for label in labels[1:]
            ])
    print_table(["Gain", *labels], rows)
    print_table(["Share of the instrumented gain (95% interval)", *labels[1:]], shares)


def main(arguments: list[str]) -> None:
    results = {}
    for name in arguments or PROGRAMS:
        progress(f"building and timing {name}")
        program = PROGRAMS[name]()
        binaries = {label: [built.binary(order) for order in range(ORDERS)] for label, built in builds_of(program).items()}
        results[name] = time_builds(program.timed, binaries, ROUNDS)
    others = [name for name in PROGRAMS if name not in TUNED_ON]
    report(results, {"sqlite and duktape": ["sqlite", "duktape"], "The first four": TUNED_ON, "The others, not tuned on": others})
