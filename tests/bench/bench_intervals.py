"""How often the intervals of `anneal gains` are wrong, in simulated fleets with a known gain."""

from harness import BUILD, run
from measure import print_table

TRIALS = 5000


def main(arguments: list[str]) -> None:
    rows = run(BUILD / "tests/pgo/pgo.test_gain_statistics", arguments[0] if arguments else TRIALS).stdout.splitlines()
    header = ["Fleet", "Identical builds called different", "Covers a true 8%", "Mean interval", "Finds that gain"]
    print_table(header, [row.split("\t") for row in rows])
