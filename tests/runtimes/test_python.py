"""Debian's Python."""

import unittest

from python_checks import Checks, PythonCase


class Debian(Checks, PythonCase):
    pass


unittest.main()
