"""What the tests of `anneal convert` share."""

import os
import re
import tempfile
import unittest
from pathlib import Path

from harness import ANNEAL, run
from recordings import Walker, counts_text

PROGRAMS = Path(__file__).resolve().parent / "programs"
INTERPRETER = PROGRAMS / "interpreter.c"
OWN_FUNCTIONS = "main|step|add|scramble|forward|local_sum|complain"  # of INTERPRETER
FOR_PROFILING = ["-O2", "-gline-tables-only", "-fdebug-info-for-profiling"]


def parse_llvm_text(text):
    """Every number of an LLVM text profile, keyed by its path of inlined calls and what it counts."""
    numbers, path = {}, []
    for line in text.splitlines():
        depth = len(line) - len(line.lstrip())
        words, path = line.split(), path[:depth]
        if depth == 0:
            name, total, head = line.rsplit(":", 2)
            path = [name]
            numbers[name, "total"], numbers[name, "head"] = int(total), int(head)
        elif words[1].isdigit():
            numbers[*path, words[0]] = int(words[1])
            for target in words[2:]:
                callee, count = target.rsplit(":", 1)
                numbers[*path, words[0], callee] = int(count)
        else:
            name, total = words[1].rsplit(":", 1)
            path.append(words[0] + name)
            numbers[*path, "total"] = int(total)
    return numbers


def entry_counts(ir):
    """The entry count of each function in LLVM's IR."""
    counts = dict(re.findall(r'^(!\d+) = !\{!"function_entry_count", i64 (-?\d+)', ir, re.M))
    return {name: int(counts[node]) for name, node in re.findall(r"^define .*?@([^(]+)\(.* !prof (!\d+)", ir, re.M)}


class ConversionTest(unittest.TestCase):
    maxDiff = 3000

    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory()
        cls.addClassCleanup(directory.cleanup)
        cls.work = Path(directory.name)
        os.environ["XDG_CACHE_HOME"] = str(cls.work / "cache")

    @classmethod
    def build(cls, name, *command):
        run(*command, "-Wl,--build-id", "-o", cls.work / name)
        return cls.work / name

    @classmethod
    def write(cls, name, content):
        (cls.work / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return cls.work / name

    def walk(self, binary, functions=r"[^@]*", scale=1):
        """A file of counts from random paths through the binary."""
        return self.write(binary.name + ".counts", counts_text(Walker(binary, functions).traces(2000), scale))

    def convert(self, recording, binary, format_name, *flags):
        output = self.work / f"{binary.name}-{format_name}"
        run(ANNEAL, "convert", recording, "--binary", binary, "--format", format_name, "-o", output, *flags)
        return output

    def numbers(self, recording, binary, *flags):
        return parse_llvm_text(self.convert(recording, binary, "llvm-text", *flags).read_text())

    def neutral(self, format_name):
        """The file that `anneal pull --allow-missing` falls back on."""
        printer = ANNEAL.parent / "tests/pgo/print_neutral"
        return self.write(f"neutral-{format_name}", run(printer, format_name, text=False).stdout)

    def refusal(self, *arguments, status=1):
        output = self.work / "refused"
        result = run(ANNEAL, "convert", *arguments, "-o", output, check=False)
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertFalse(output.exists())
        return result.stderr
