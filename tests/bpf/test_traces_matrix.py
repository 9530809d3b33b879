import os
import unittest

from downloads import conda_prefix
from harness import run
from traces import PROGRAMS, TraceCase

STEPS = 60000


class Matrix(TraceCase):
    def test_c_and_cxx(self):
        for compiler, source in (("gcc", "mix.c"), ("clang-19", "mix.c"), ("g++", "mix.cc"), ("clang++-19", "mix.cc")):
            for march in ("-march=x86-64", "-march=x86-64-v3"):
                with self.subTest(compiler=compiler, march=march):
                    self.compile(compiler, source, march)
                    self.check(STEPS)

    def test_go(self):
        for level in ("v1", "v3"):
            with self.subTest(level):
                go = conda_prefix("go-nocgo") / "bin/go"
                run(go, "build", "-o", self.binary, PROGRAMS / "mix.go", env=os.environ | {"GOAMD64": level})
                self.check(STEPS, least_complete=0.5)


unittest.main()
