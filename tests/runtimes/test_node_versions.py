"""conda-forge's Node.js releases, in which V8 is a shared library."""

import unittest

from downloads import conda_prefix
from node_checks import NodeChecks
from runtime_case import RuntimeCase


class Node20(NodeChecks, RuntimeCase):
    release = 20

    def setUp(self):
        self.node = conda_prefix(f"nodejs={self.release}") / "bin/node"


class Node22(Node20):
    release = 22


class Node24(Node20):
    release = 24


class Node26(Node20):
    release = 26


unittest.main()
