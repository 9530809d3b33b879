"""`go build -pgo` inlines and devirtualizes by our profile of a stripped binary."""

import os
import re
import shutil
import unittest

from conversion import PROGRAMS, ConversionTest
from downloads import conda_prefix
from harness import CACHE, run
from recordings import Walker, counts_text


class GoTest(ConversionTest):
    def go(self, *arguments):
        environment = os.environ | {"GOCACHE": str(CACHE / "go-build"), "CGO_ENABLED": "0", "GOTOOLCHAIN": "local"}
        return run(conda_prefix("go-nocgo=1.24") / "bin/go", *arguments, cwd=self.work, env=environment)

    def decisions(self, profile):
        """Only the one package gets the profile: -pgo would compile the standard library again for each."""
        return self.go("build", f"-gcflags=-m -pgoprofile={profile}", "-o", "optimized", "router.go").stderr

    def test_stripped_binary(self):
        shutil.copy(PROGRAMS / "router.go", self.work)
        self.go("build", "-o", "router", "router.go")
        binary, stripped = self.work / "router", self.work / "stripped"
        run("strip", binary, "-o", stripped)
        walker = Walker(binary, r"main\.(serve|route|\(\*shifter\)\.hash)")
        method = walker.entries["main.(*shifter).hash"]
        pointer_calls = {
            address for address, (name, target, _) in walker.instructions.items() if name == "call" and not target
        }
        traces = [
            trace for trace in walker.traces(3000) if all(to == method for at, to in trace if at in pointer_calls)
        ]
        counts = self.write("counts", counts_text(traces))

        profile = self.convert(counts, stripped, "go")
        ran = [(start, end) for trace in traces for (_, start), (end, _) in zip(trace, trace[1:])]
        method_end = min(entry for entry in Walker(binary, r".*").entries.values() if entry > method)
        time = sum(walker.instructions[end][2] - start for start, end in ran if method <= start < method_end)
        edges = self.go("tool", "preprofile", "-i", profile).stdout
        self.assertEqual(int(re.search(r"main.serve\nmain.\(\*shifter\).hash\n4 (\d+)", edges)[1]), time)
        self.assertEqual(self.convert(counts, binary, "go").read_bytes(), profile.read_bytes())
        for decision in "inlining call to route", "PGO devirtualizing interface call h.hash to (*shifter).hash":
            self.assertIn(decision, self.decisions(profile))
            self.assertNotIn(decision, self.decisions(self.neutral("go")))


if __name__ == "__main__":
    unittest.main()
