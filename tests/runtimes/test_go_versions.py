"""conda-forge's Go releases."""

import unittest

from downloads import conda_prefix
from go_checks import GoChecks
from runtime_case import RuntimeCase


class Go124(GoChecks, RuntimeCase):
    def setUp(self):
        self.go = conda_prefix("go-nocgo=1.24") / "bin/go"


class Go126(GoChecks, RuntimeCase):
    def setUp(self):
        self.go = conda_prefix("go-nocgo=1.26") / "bin/go"

    def test_a_position_independent_program(self):
        self.build("-buildmode=pie")
        self.check_stacks()


unittest.main()
