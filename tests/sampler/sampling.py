"""Builds the subject programs and samples them."""

import os
import re
import tempfile
import unittest
from pathlib import Path

from batch_file import Recording
from harness import SAMPLER, run

PROGRAMS = Path(__file__).resolve().parent / "programs"
HZ = 4000


def symbol(binary: Path, name: str) -> int:
    return int(re.search(rf"^(\w+) . {name}$", run("nm", binary).stdout, flags=re.MULTILINE)[1], 16)


@unittest.skipUnless(os.geteuid() == 0, "loading BPF programs needs root")
class SamplerCase(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.directory = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.output, cls.library = cls.directory / "batches", cls.directory / "libstep.so"
        run("gcc", "-O2", "-shared", "-fPIC", PROGRAMS / "library.c", "-o", cls.library)
        cls.subject = cls.compile("subject")

    @classmethod
    def compile(cls, name, *flags) -> Path:
        run("gcc", "-O2", *flags, PROGRAMS / "subject.c", cls.library, "-o", cls.directory / name)
        return cls.directory / name

    def sample(self, *command, options=("--branches", "lookahead"), **run_options) -> Recording:
        self.result = run(SAMPLER, "-F", HZ, "-o", self.output, *options, "--", *command, **run_options)
        return Recording(self.output)

    def assert_three_to_one(self, recording, binary, name=None):
        """The subject calls often() three times for each call of seldom()."""
        often, seldom = (recording.entries(name or binary.name, symbol(binary, function)) for function in ("often", "seldom"))
        self.assertGreater(seldom, 0)
        self.assertAlmostEqual(often / seldom, 3, delta=0.15)
