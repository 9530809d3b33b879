"""Builds the subject programs, samples them, and reads the batches with tools that are not ours."""

import os
import re
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from harness import SAMPLER, SOURCE, run

PROGRAMS = Path(__file__).resolve().parent / "programs"
HZ = 4000


def parse_message(lines) -> dict[str, list]:
    """Protobuf's text format. Every field is a list."""
    message = {}
    for line in lines:
        name, _, value = line.strip().replace(" {", ": {").partition(": ")
        if name == "}":
            break
        value = parse_message(lines) if value == "{" else value.strip('"') if value[0] == '"' else int(value)
        message.setdefault(name, []).append(value)
    return message


class Recording:
    """All the batches of a file. Protobuf merges messages that follow each other."""

    def __init__(self, path: Path):
        packed = run("zstd", "-dc", path, text=False).stdout
        text = run("protoc-c", "--decode=pb.Batch", "batch.proto", cwd=SOURCE / "wire", input=packed, text=False).stdout
        self.message = parse_message(iter(text.decode().splitlines()))
        self.dropped = self.tally(self.message, "dropped")

    @staticmethod
    def tally(message, field) -> Counter:
        return sum((Counter({line["reason"][0]: line["count"][0]}) for line in message.get(field, [])), Counter())

    def binaries(self, name):
        return [binary for binary in self.message.get("binaries", []) if name in Path(binary["path"][0]).name]

    def total(self, name, field) -> int:
        return sum(sum(binary.get(field, [])) for binary in self.binaries(name))

    def trace_ends(self, name="") -> Counter:
        return sum((self.tally(binary, "trace_ends") for binary in self.binaries(name)), Counter())

    def rows(self, name, kind) -> Counter:
        """(from, to) to count"""
        rows = Counter()
        for table in (table for binary in self.binaries(name) for table in binary["counts"][0].get(kind, [])):
            start = 0
            for index, (step, count) in enumerate(zip(table["from_step"], table["count"])):
                start += step
                rows[start, start + (table["to_offset"][index] if kind != "points" else 0)] += count * table["scale"][0]
        return rows

    def entries(self, name, address) -> int:
        return sum(count for (_, to), count in self.rows(name, "branches").items() if to == address)


def symbol(binary: Path, name: str) -> int:
    return int(re.search(rf"^(\w+) . {name}$", run("nm", binary).stdout, flags=re.MULTILINE)[1], 16)


@unittest.skipUnless(os.geteuid() == 0, "loading BPF programs needs root")
class SamplerCase(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.directory = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.output, cls.library = cls.directory / "batches", cls.directory / "libstep.so"
        run("gcc", "-O2", "-shared", "-fPIC", PROGRAMS / "library.c", "-o", cls.library)
        cls.subject = cls.compile("subject")

    @classmethod
    def compile(cls, name, *flags) -> Path:
        run("gcc", "-O2", *flags, PROGRAMS / "subject.c", cls.library, "-o", cls.directory / name)
        return cls.directory / name

    def sample(self, *command, options=("--branches", "lookahead"), **run_options) -> Recording:
        self.result = run(SAMPLER, "-F", HZ, "-o", self.output, *options, "--", *command, **run_options)
        return Recording(self.output)

    def assert_three_to_one(self, recording, binary, name=None):
        """The subject calls often() three times for each call of seldom()."""
        often, seldom = (recording.entries(name or binary.name, symbol(binary, function)) for function in ("often", "seldom"))
        self.assertGreater(seldom, 0)
        self.assertAlmostEqual(often / seldom, 3, delta=0.15)
