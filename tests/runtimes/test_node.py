"""The Node.js that is on the path, and one that only claims to be."""

import shutil
import unittest

from harness import run
from node_checks import NodeChecks
from runtime_case import PROGRAMS, RuntimeCase
from stack_file import Source


@unittest.skipUnless(shutil.which("node") and run("node", "-p", "parseInt(process.versions.node) >= 20").stdout == "true\n",
                     "there is no Node.js 20 or later on the path; test_node_versions.py fetches some")  # fmt: skip
class OnThePath(NodeChecks, RuntimeCase):
    node = "node"


class Unknown(RuntimeCase):
    def test_other_versions_and_layouts_give_a_reason(self):
        for major, reason in ((99, "V8 99.4 is not known"), (12, "has an unknown layout")):
            run("gcc", "-rdynamic", f"-DMAJOR={major}", PROGRAMS / "other_v8.c", "-o", self.directory / "node")
            stacks = self.sample(self.directory / "node")
            self.assert_share(stacks, lambda stack: not any(isinstance(frame, Source) for frame in stack.frames))
            self.assertIn(reason, " ".join(self.batches[-1].notices))


unittest.main()
