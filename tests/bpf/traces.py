"""Holds look-ahead traces against the real CPU, single-stepping programs built for the purpose."""

import json
import os
import tempfile
import unittest
from pathlib import Path

from harness import BUILD, run

PROGRAMS = Path(__file__).resolve().parent / "programs"


class TraceCase(unittest.TestCase):
    def setUp(self):
        self.binary = Path(self.enterContext(tempfile.TemporaryDirectory())) / "mix"

    def compile(self, compiler, source, *flags):
        if "-march=x86-64-v3" in flags and "avx2" not in Path("/proc/cpuinfo").read_text():
            self.skipTest("this CPU cannot run x86-64-v3 code")
        run(compiler, "-O2", *flags, PROGRAMS / source, "-lm", "-o", self.binary)

    def check(self, steps, least_complete=0.3, **environment):
        result = run(BUILD / "tests/bpf/check-traces", steps, self.binary, env=os.environ | environment)
        totals = json.loads(result.stdout)
        print(totals)
        self.assertEqual(totals["wrong"], 0, result.stderr)
        self.assertGreater(totals["branches"], steps / 5)
        self.assertGreater(totals["complete"], least_complete * totals["stops"])
