"""Damaged and crafted files cost a child process at most, and give a message."""

import os
import random
import shutil
import signal
import struct
import subprocess
import time
import unittest
from pathlib import Path

from fixtures import INDEX_REPORT, SymbolizerTest, code_addresses, patch, sections, symbols
from harness import BUILD


def confined_child(parent):
    """Waits for the child to have a seccomp filter more than its parent."""

    def filters(pid):
        return Path(f"/proc/{pid}/status").read_text().split("Seccomp_filters:")[1].split()[0]

    while parent.poll() is None:
        for child in Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text().split():
            if filters(child) != filters(parent.pid):
                return int(child)
        time.sleep(0.005)
    raise AssertionError("the indexer was never confined")


class Untrusted(SymbolizerTest):
    def setUp(self):
        super().setUp()
        # The directory's random name would change which bytes the seeded damage hits.
        self.binary = self.build("gcc", "-g", f"-fdebug-prefix-map={self.directory}=.")

    def with_compressed_info(self, size, method="zstd"):
        """A copy whose .debug_info is that many zeros, compressed."""
        with open(self.directory / "zeros", "wb") as zeros:
            zeros.truncate(size)
        self.run_here("objcopy", "--update-section=.debug_info=zeros", self.binary, "bomb")
        self.run_here("objcopy", f"--compress-debug-sections={method}", "bomb")
        return self.directory / "bomb"

    def test_what_is_not_a_binary(self):
        (self.directory / "empty").touch()
        (self.directory / "page").write_text("<html>404</html>" * 20)
        (self.directory / "cut").write_bytes(self.binary.read_bytes()[:9000])
        os.mkfifo(self.directory / "pipe")
        self.build("gcc", "-g", "-gsplit-dwarf", name="split")
        for name, saying in [
            ("empty", "not an ELF file"),
            ("page", "not an ELF file"),
            ("cut", "cut short"),
            ("pipe", "not a regular file"),
            ("absent", "cannot open"),
            ("split-main.dwo", "describes no code"),
        ]:
            with self.subTest(name=name):
                self.assert_refused(name, saying=f"{name}.*{saying}|{saying} {name}")

    def test_a_section_outside_the_file(self):
        patch(self.binary, sections(self.binary)[".debug_line"].header_offset + 24, struct.pack("<Q", 1 << 40))
        self.assert_refused(self.binary, saying=r"section \.debug_line: it lies outside the file")

    def test_decompression_is_bounded(self):
        self.assert_refused(self.with_compressed_info(16 << 20), saying="expand more than 2000 times")
        bomb = self.with_compressed_info(16 << 20, "zlib")
        self.assert_refused("--megabytes=12", bomb, saying="decompressing it would pass the indexer's memory limit")
        patch(bomb, sections(bomb)[".debug_info"].offset + 8, struct.pack("<Q", 4096))
        self.assert_refused(bomb, saying="compressed data is damaged")

    def with_line_program(self, program):
        """A copy whose first unit has that line program, which starts at `work`."""
        table = sections(self.binary)[".debug_line"]
        old = self.binary.read_bytes()[table.offset :]
        header = old[4 : 12 + struct.unpack_from("<I", old, 8)[0]]
        body = header + b"\0\x09\x02" + struct.pack("<Q", symbols(self.binary)["work"].start) + program
        (self.directory / "lines").write_bytes(struct.pack("<I", len(body)) + body)
        self.run_here("objcopy", "--update-section=.debug_line=lines", self.binary, "crafted")
        return self.directory / "crafted"

    @unittest.skipIf(BUILD.name == "sanitize", "AddressSanitizer cannot run under a memory limit")
    def test_memory_is_bounded(self):
        crafted = self.with_line_program(b"\x21" * (8 << 20))  # a row for each byte
        self.assert_refused("--megabytes=64", crafted, saying="needs more than its limit of 64 MiB")

    def slow_file(self):
        """Thousands of units that share one long line program."""
        crafted = self.with_line_program(b"\x06" * (4 << 20))  # work that takes no memory
        info = sections(crafted)[".debug_info"]
        units = crafted.read_bytes()[info.offset :]
        (self.directory / "units").write_bytes(units[: 4 + struct.unpack_from("<I", units)[0]] * 3000)
        self.run_here("objcopy", "--update-section=.debug_info=units", crafted)
        return crafted

    def test_time_is_bounded(self):
        self.assert_refused("--seconds=1", "--threads=1", self.slow_file(), saying="took longer than its limit of 1 s")

    def test_the_child_is_confined_and_its_death_is_explained(self):
        command = [INDEX_REPORT, self.directory / "index", "--threads=1", self.slow_file()]
        for cause, saying in [
            (signal.SIGTRAP, "crafted is damaged: reading it crashed"),
            (signal.SIGKILL, "try again"),
        ]:
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env={"SECRET": "x"}) as parent:
                child = confined_child(parent)
                self.assertEqual(sorted(os.listdir(f"/proc/{child}/fd")), ["0", "1", "2", "3"])
                self.assertEqual(Path(f"/proc/{child}/environ").read_bytes(), b"")
                os.kill(child, cause)
                self.assertIn(saying, parent.stderr.read())
            self.assertEqual(parent.returncode, 1)

    def test_a_damaged_unit_costs_only_its_own_code(self):
        addresses = symbols(self.binary)["helper"]
        expected = self.llvm(self.binary, addresses)
        patch(self.binary, sections(self.binary)[".debug_line"].offset + 4, b"\x63")  # main.c's version
        self.assertIn("damaged in 1 of", self.report(self.binary)["findings"]["damaged_units"]["cause"])
        self.assertEqual(self.ours(self.binary, addresses), expected)

    def test_random_damage_gives_an_index_or_a_message(self):
        chance, outcomes = random.Random(1), set()
        size, start = self.binary.stat().st_size, sections(self.binary)[".debug_info"].offset
        for _ in range(30):
            damaged = shutil.copy(self.binary, self.directory / "damaged")
            for _ in range(40):
                patch(damaged, chance.randrange(start, size), chance.randbytes(1))
            result = self.symbolize(
                "-e", damaged, *map(hex, code_addresses(self.binary, 50)), check=False, errors="replace"
            )
            self.assertRegex(
                f"{result.returncode}{result.stderr}", r"^(0|1anneal symbolize: [^\n]*damaged[^\n]*; [^\n]+\n$)"
            )
            outcomes.add(result.returncode)
        self.assertEqual(outcomes, {0, 1})

    def test_control_characters_in_names_stay_text(self):
        binary = self.build("gcc", name="plain")
        address = symbols(binary)["work"].start
        self.run_here("objcopy", "--redefine-sym", "work=a\x1b[2J\nb", binary)
        self.assertEqual(self.ours(binary, [address])[0], "a\\x1b[2J\\x0ab\n??:0:0")


if __name__ == "__main__":
    unittest.main()
