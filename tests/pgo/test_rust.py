"""rustc's binaries give the same numbers as llvm-profgen's, and rustc applies them."""

import os
import unittest

import test_llvm
from conversion import PROGRAMS, entry_counts
from harness import run


class RustTest(test_llvm.LlvmTest):
    def rustc(self, *arguments):
        # The -Z flags are unstable; this variable lets a stable release take them.
        command = ["/usr/bin/rustc", "-O", "-Cprefer-dynamic", "-Cdebuginfo=1", *arguments, PROGRAMS / "collatz.rs"]
        run(*command, env=os.environ | {"RUSTC_BOOTSTRAP": "1"})

    def test_profile_sample_use(self):
        binary, ir = self.work / "collatz", self.work / "collatz.ll"
        self.rustc("-Zdebug-info-for-profiling", "-o", binary)
        profile, numbers = self.check_against_profgen(binary, ".*collatz.*")
        self.rustc("-Zdebug-info-for-profiling", f"-Zprofile-sample-use={profile}", "--emit=llvm-ir", "-o", ir)
        counts = entry_counts(ir.read_text())
        name = next(name for name in counts if "steps" in name)
        self.assertGreater(numbers[name, "head"], 100)
        self.assertEqual(counts[name], numbers[name, "head"] + 1)


if __name__ == "__main__":
    unittest.main()
