"""Debian's Go."""

import unittest

from go_checks import GoChecks
from runtime_case import RuntimeCase


class Debian(GoChecks, RuntimeCase):
    pass


unittest.main()
