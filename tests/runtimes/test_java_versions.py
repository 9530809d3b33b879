"""The tests of test_java.py on later JVMs and with flags that change how frames are built; and javac, a real program."""

import itertools
import re
import unittest
from collections import Counter, defaultdict

import test_java
from downloads import conda_prefix, javac_arguments
from harness import run
from stack_file import Source


def calls_by_line(javap, classes) -> dict:
    """For each class and line, the names of the methods that its bytecode calls; "*" where it can be any."""
    calls = defaultdict(set)
    for line in run(javap, "-J-XX:TieredStopAtLevel=1", "-c", "-l", "-p", *classes).stdout.splitlines():
        if found := re.match(r"(?:\w+ )*(?:class|interface) ([\w.$]+)", line):
            owner = found[1]
        elif re.match(r"  \S", line):
            invoked, rows = {}, []
        elif found := re.match(r'\s+(\d+): invoke(\w+).*// \w+ (?:[\w/$\[;"]*\.)?"?([^:"]+)', line):
            invoked[int(found[1])] = "*" if found[2] == "dynamic" or "java/lang/invoke/" in line else found[3]
        elif found := re.match(r"\s+line (\d+): (\d+)", line):
            rows.append((int(found[2]), int(found[1])))
        elif not line.strip(" }") and rows:
            for index, name in invoked.items():
                calls[owner, max(row for row in rows if row[0] <= index)[1]].add(name)
    return calls


class Javac(test_java.JavaCase):
    def test_each_caller_has_that_call_on_that_line_of_its_bytecode(self):
        stacks = self.sample(self.jdk / "bin/javac", *javac_arguments(self.directory / "classes"), hz=1000)
        self.assert_share(stacks, test_java.is_whole, 0.95, least=1000)
        seen = Counter()
        for stack in filter(test_java.is_whole, stacks):
            methods = [frame for frame in stack.frames if not getattr(frame, "function", "").startswith("[")]
            for callee, caller in itertools.pairwise(methods):
                if isinstance(callee, Source) and isinstance(caller, Source) and caller.line:
                    seen[caller.function.rsplit(".", 1)[0], caller.line, callee.function.rsplit(".", 1)[1]] += stack.samples
        calls = calls_by_line(self.jdk / "bin/javap", {owner for owner, _, _ in seen})
        self.assertGreater(len(seen), 1000)
        wrong = {call: count for call, count in seen.items() if not calls[call[:2]] & {call[2], "*"}}
        self.assertLessEqual(sum(wrong.values()), seen.total() / 20000, wrong)


class Java21(test_java.JavaCase):
    version = 21

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.jdk = conda_prefix(f"openjdk={cls.version}") / "lib/jvm"

    def test_no_flags(self):
        self.check_no_flags()

    def test_flags(self):
        self.check_with_flags("-Xint")
        self.check_with_flags("-XX:TieredStopAtLevel=1", "-XX:+PreserveFramePointer")
        self.check_with_flags("-XX:-TieredCompilation", "-XX:+UseZGC", "-Xmx64m")

    def test_unloading(self):
        self.check_unloading()


class Java25(Java21):
    version = 25


if __name__ == "__main__":
    unittest.main()
