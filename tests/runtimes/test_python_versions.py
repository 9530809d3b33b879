"""conda-forge's Pythons."""

import unittest

from downloads import conda_prefix
from python_checks import Checks, PythonCase, traceback_of
from runtime_case import RuntimeCase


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
                stacks = self.sample(conda_prefix(package) / "bin/python3", "-c", "sum(n for n in range(3000000))")
                self.assert_share(stacks, lambda stack: not traceback_of(stack))
                self.assertRegex("".join(self.batches[-1].notices), f"bin/python3.*{reason}")


unittest.main()
