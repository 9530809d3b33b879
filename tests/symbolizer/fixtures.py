"""Builds the test programs, and compares our answers with llvm-symbolizer's."""

import json
import os
import re
import struct
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

from harness import ANNEAL, BUILD, run

PROGRAMS = Path(__file__).resolve().parent / "programs"
C_SOURCES = [PROGRAMS / "main.c", PROGRAMS / "other.c"]
INDEX_REPORT = BUILD / "tests/symbolizer/index_report"
PROFILING = ["-gline-tables-only", "-fdebug-info-for-profiling"]


@dataclass
class Section:
    address: int
    offset: int
    size: int
    flags: str
    header_offset: int


def sections(path):
    table = struct.unpack_from("<Q", Path(path).read_bytes(), 0x28)[0]
    rows = re.findall(
        r"\[ *(\d+)\] (\S+) +\S+ +(\w{8,16}) (\w+) (\w+) \w\w +([A-Za-z]*) ", run("readelf", "-SW", path).stdout
    )
    return {
        name: Section(int(address, 16), int(offset, 16), int(size, 16), flags, table + 64 * int(number))
        for number, name, address, offset, size, flags in rows
    }


def code_addresses(path, most=20000):
    """Every byte of code, or an even spread. The PLT is left out: llvm-symbolizer gives it the name before it."""
    code = [s for name, s in sections(path).items() if "X" in s.flags and "plt" not in name]
    step = sum(s.size for s in code) // most + 1
    return [address for s in code for address in range(s.address, s.address + s.size, step)]


def symbols(path):
    """Each sized symbol's range of addresses."""
    rows = [line.split(maxsplit=3) for line in run("llvm-nm-19", "-S", "--defined-only", path).stdout.splitlines()]
    return {name: range(int(begin, 16), int(begin, 16) + int(size, 16)) for begin, size, _, name in rows}


def as_input(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def patch(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


class SymbolizerTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = os.environ | {"XDG_CACHE_HOME": str(self.directory / "cache"), "DEBUGINFOD_URLS": ""}

    def run_here(self, *command, **options):
        return run(*command, **{"cwd": self.directory, "env": self.environment, "timeout": 120} | options)

    def build(self, compiler, *flags, name="program", sources=C_SOURCES):
        self.run_here(compiler, "-O2", *flags, *sources, "-o", name)
        return self.directory / name

    def split_off_debug_file(self, binary, link=True):
        """Returns the stripped copy and the debug file."""
        stripped, debug = Path(f"{binary}-stripped"), Path(f"{binary}.dbg")
        run("objcopy", "--only-keep-debug", binary, debug)
        run("objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug}"] if link else []), binary, stripped)
        return stripped, debug

    def link_at_zero(self, module):
        """A relocatable file's .text at the addresses that we give it. llvm-symbolizer mixes up its sections."""
        script = self.directory / "script"
        script.write_text("SECTIONS { .text 0 : { *(.text) } .rest : { INPUT_SECTION_FLAGS(SHF_ALLOC) *(*) } }")
        self.run_here("ld.lld-19", "-T", script, "--noinhibit-exec", "--no-warnings", module, "-o", "linked")
        return self.directory / "linked"

    def symbolize(self, *arguments, **options):
        return self.run_here(ANNEAL, "symbolize", *arguments, **options)

    def ours(self, binary, addresses, *flags):
        return self.symbolize("--binary", binary, *flags, input=as_input(addresses)).stdout.split("\n\n")

    def llvm(self, binary, addresses, *flags):
        return self.run_here("llvm-symbolizer-19", "--obj", binary, *flags, input=as_input(addresses)).stdout.split(
            "\n\n"
        )

    def assert_answers(self, addresses, ours, expected):
        self.assertEqual(len(ours), len(expected))
        wrong = [
            f"{address:#x}:\n{a}\n-- expected --\n{b}" for address, a, b in zip(addresses, ours, expected) if a != b
        ]
        if wrong:
            self.fail(f"{len(wrong)} of {len(addresses)} answers differ:\n" + "\n\n".join(wrong[:3]))

    def assert_like_llvm(self, binary, *flags, oracle=None, addresses=None, inlined=True):
        """oracle is a file with the same code that llvm-symbolizer can read."""
        addresses = addresses or code_addresses(oracle or binary)
        expected = self.llvm(oracle or binary, addresses)
        self.assertEqual(any(answer.count("\n") > 1 for answer in expected), inlined, "whether calls were inlined")
        self.assert_answers(addresses, self.ours(binary, addresses, *flags), expected)

    def index(self, *arguments, **options):
        return self.run_here(INDEX_REPORT, self.directory / "index", *arguments, **options)

    def report(self, *arguments):
        return json.loads(self.index(*arguments).stdout)

    def assert_refused(self, *arguments, saying):
        result = self.index(*arguments, check=False)
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertRegex(result.stderr, saying)
        self.assertEqual(list(self.directory.glob("index.*")), [], "a partial index was left behind")
