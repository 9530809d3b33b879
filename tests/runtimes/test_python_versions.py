"""conda-forge's Pythons, and Debian's with its debug info."""

import os
import unittest

from downloads import conda_prefix, debian_package
from harness import ANNEAL, run
from python_checks import Checks, PythonCase, traceback_of
from runtime_case import RuntimeCase
from stack_file import build_id

BUSY = "sum(n for n in range(5000000))"


class Conda(Checks):
    @classmethod
    def setUpClass(cls):
        cls.python = conda_prefix(f"python={cls.release}") / "bin/python3"
        super().setUpClass()


for minor in range(10, 15):
    globals()[f"Python3{minor}"] = type(f"Python3{minor}", (Conda, PythonCase), {"release": f"3.{minor}"})


class Refused(RuntimeCase):
    def test_they_give_native_frames_and_a_reason(self):
        for package, reason in ("python=3.9", "older than 3.10"), ("python-freethreading=3.14", "free-threaded"):
            with self.subTest(package):
                stacks = self.sample(conda_prefix(package) / "bin/python3", "-c", BUSY)
                self.assert_share(stacks, lambda stack: not traceback_of(stack))
                self.assertRegex("".join(self.batches[-1].notices), f"bin/python3.*{reason}")

    def test_a_debug_build(self):
        self.sample(debian_package("python3.11-dbg") / "usr/bin/python3.11d", "-c", BUSY, env=os.environ | {"PYTHONHOME": "/usr"})
        self.assertIn("debug build", "".join(self.batches[-1].notices))


class Profile(RuntimeCase):
    def test_cpython_gets_one_while_its_frames_are_taken(self):
        python, profile = debian_package("python3.11-minimal") / "usr/bin/python3.11", self.directory / "profile"
        debug = debian_package("python3.11-dbg") / f"usr/lib/debug/.build-id/{build_id(python)[:2]}/{build_id(python)[2:]}.debug"
        stacks = self.sample(python, "-c", BUSY, options=("--branches", "lookahead"), env=os.environ | {"PYTHONHOME": "/usr"})
        self.assert_share(stacks, traceback_of, 0.3)
        run(ANNEAL, "convert", self.directory / "batches", "--binary", python, "--debug", debug, "--format", "gcc12", "-o", profile)
        self.assertIn(b"_PyEval_EvalFrameDefault\0", profile.read_bytes())


unittest.main()
