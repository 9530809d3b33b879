"""Hundreds of faults under load, after each of which nothing may be lost or counted twice. Takes [FAULTS [SEED]]."""

import sys

from harness import SOURCE
from measure import print_table, progress

sys.path.append(str(SOURCE / "tests/replicas"))


def main(arguments: list[str]) -> None:
    from cluster import HAS_S3, NO_S3
    from fault_rig import Rig, SharedRig, can_mount
    from fault_run import run_faults

    if not HAS_S3 or not can_mount():
        sys.exit(NO_S3 if not HAS_S3 else "filling a disk of our own needs root")
    count, seed = map(int, arguments + ["250", "1"][len(arguments) :])
    shared = run_faults(SharedRig, count - count // 5, seed, report=progress)
    embedded = run_faults(Rig, count // 5, seed, report=progress)
    rows = [[name, f"{shared[name]:,}", f"{embedded[name]:,}"] for name in sorted(shared | embedded)]
    print_table([f"{count} faults from seed {seed}; every check passed", "Four replicas", "Embedded"], rows)
