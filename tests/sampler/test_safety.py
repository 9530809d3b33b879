"""Unusual programs run unharmed, and are either traced rightly or counted as skipped."""

import re
import unittest
from pathlib import Path

from harness import run
from sampling import PROGRAMS, SamplerCase, symbol

# Since Linux 6.16 this file can be mapped, and the mapping has the marks of a device's.
DEVICE = Path("/sys/kernel/btf/vmlinux")
WITHDRAWN = "skipped: the process maps device memory"


class Safety(SamplerCase):
    def assert_straight_line(self, recording, binary):
        listing = re.findall(r"^ +(\w+):\t(?:notrack |bnd )?(\w+)", run("objdump", "-d", "--no-show-raw-insn", binary).stdout, re.M)
        instructions = {int(address, 16): mnemonic for address, mnemonic in listing}
        self.assertTrue(recording.rows(binary.name, "ranges"))
        for first, last in recording.rows(binary.name, "ranges"):
            self.assertLessEqual({first, last}, instructions.keys())
            self.assertFalse({"jmp", "call", "ret"} & {instructions.get(address) for address in range(first, last)})

    def test_threads_and_signals(self):
        for mode in ("threads", "signals"):
            with self.subTest(mode):
                recording = self.sample(self.subject, mode)
                self.assert_three_to_one(recording, self.subject)
                self.assert_straight_line(recording, self.subject)

    def test_generated_code_is_run_through_but_not_reported(self):
        recording = self.sample(self.subject, "jit")
        self.assert_three_to_one(recording, self.subject, delta=0.6)
        self.assertGreater(recording.dropped["the code has no file, as with a JIT"], 0)
        self.assertLess(max(max(ends) for ends in recording.rows("subject", "branches")), self.subject.stat().st_size)

    def test_patched_text(self):
        recording = self.sample(self.subject, "patching")
        self.assert_straight_line(recording, self.subject)
        jump = symbol(self.subject, "patched_jump")
        self.assertGreater(recording.entries("subject", jump - 1), 0)
        self.assertNotIn((jump, jump + 2), recording.rows("subject", "branches"))

    def test_no_page_is_faulted_in(self):
        self.assertGreater(self.sample(self.subject, "absent", 500).total("", "traced"), 20)

    def test_32_bit_processes_are_skipped(self):
        binary = self.directory / "spin32"
        run("gcc", "-m32", "-nostdlib", "-static", PROGRAMS / "spin32.s", "-o", binary)
        recording = self.sample(binary)
        self.assertEqual(recording.trace_ends(), {"skipped: 32-bit process": recording.total("spin32", "samples")})
        self.assertTrue(recording.rows("spin32", "points"))

    def test_device_memory_withdraws_look_ahead(self):
        if run(self.subject, "idle-device", 1, DEVICE, check=False).returncode:
            self.skipTest("this kernel has no file to stand in for a device; the test in qemu has a real one")
        for mode in ("idle-device", "device"):
            with self.subTest(mode):
                recording = self.sample(self.subject, mode, 200, DEVICE)
                self.assertGreater(recording.trace_ends()[WITHDRAWN], 300)
                self.assertLessEqual(recording.trace_ends("subject")["complete"], 1)  # before the mapping


unittest.main()
