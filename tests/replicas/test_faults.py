"""One fault of every kind. `./dev bench faults` strikes hundreds, and waits for leases to run out."""

import os
import unittest

from cases import Build
from cluster import HAS_S3, NO_S3
from fault_rig import Disk, SharedRig, can_mount
from fault_run import run_faults
from server import Server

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

    @unittest.skipUnless(can_mount(), "filling a disk of our own needs root")
    def test_wherever_the_disk_fills_a_registration_is_told_to_try_again(self):
        disk, build = self.enterContext(Disk()), Build()
        server, refusals = self.enterContext(Server("--blobs", disk.path / "blobs")), set()
        disk.fill()
        while (result := server.anneal("register", "tight", build.path, check=False)).returncode:
            self.assertIn("No space left", result.stderr)
            self.assertNotIn(": 500,", server.log)
            refusals.add("index" in result.stderr)
            for upload in disk.path.glob("blobs/uploads/*"):
                upload.unlink(missing_ok=True)
            os.truncate(disk.path / "filler", (disk.path / "filler").stat().st_size - 4096)
        self.assertEqual(refusals, {False, True})


unittest.main()
