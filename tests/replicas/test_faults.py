"""One fault of every kind. `./dev bench faults` strikes hundreds, and waits for leases to run out."""

import os
import unittest

from cluster import HAS_S3, NO_S3
from fault_rig import SharedRig, can_mount
from fault_run import run_faults

SEED = int(os.environ.get("ANNEAL_FAULT_SEED", 1))


class Faults(unittest.TestCase):
    def test_replicas_lose_nothing(self):
        kinds = 8 + can_mount() + 2 * HAS_S3
        counts = run_faults(SharedRig, kinds, SEED, ends_leases=True)
        self.assertEqual(sum(name.startswith("fault: ") for name in counts), kinds)
        self.assertGreater(counts["pulls"], 0)
        for is_covered, reason in [(HAS_S3, NO_S3), (can_mount(), "filling a disk of our own needs root")]:
            if not is_covered:
                with self.subTest():
                    self.skipTest(reason)


unittest.main()
