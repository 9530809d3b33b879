"""What the tests of the runtimes share."""

import os
import sys
import tempfile
import unittest
from pathlib import Path

from harness import SAMPLER, SOURCE, run

sys.path.append(str(SOURCE / "tests/sampler"))

from sampling import build_in_turns
from stack_file import read_batches, stacks_of, total

PROGRAMS = Path(__file__).resolve().parent / "programs"


@unittest.skipUnless(os.geteuid() == 0, "loading BPF programs needs root")
class RuntimeCase(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.directory = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.in_turns = build_in_turns(cls.directory)

    def sample(self, *command, options=(), hz=2000, **run_options):
        """Returns the CPU's stacks, and keeps self.result and self.batches."""
        output = self.directory / "batches"
        words = [SAMPLER, "-g", "--branches", "off", "-F", hz, "-o", output, *options, "--", self.in_turns, *command]
        self.result = run(*words, **run_options)
        self.batches = read_batches(output)
        return stacks_of(self.batches)

    def assert_share(self, stacks, is_right, share=1.0, least=10):
        """One sample more may be wrong: it can fall in the few instructions in which a thread is between two stacks."""
        self.assertGreaterEqual(total(stacks), least)
        wrong = [stack for stack in stacks if not is_right(stack)]
        self.assertLessEqual(total(wrong), (1 - share) * total(stacks) + 1, f"of {total(stacks)}, as in {wrong[:2]}")
