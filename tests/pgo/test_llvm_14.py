"""The oldest clang that is supported applies the profiles too."""

import unittest

import test_llvm
from conversion import FOR_PROFILING, INTERPRETER, entry_counts


class Clang14Test(test_llvm.LlvmTest):
    def test_own_build(self):
        self.check_c(compiler="clang-14")

    def test_own_build_with_pseudo_probes(self):
        self.check_c(*test_llvm.PROBES, compiler="clang-14")

    def test_profile_of_a_newer_build_and_neutral_files(self):
        binary = self.build("newer", "clang-19", *FOR_PROFILING, INTERPRETER)
        counts = self.walk(binary)
        head = self.numbers(counts, binary)["step", "head"]
        for name in "llvm", "llvm-text":
            ir = self.apply("clang-14", self.convert(counts, binary, name), INTERPRETER)
            self.assertEqual(entry_counts(ir)["step"], head + 1)
            self.assertNotIn("branch_weights", self.apply("clang-14", self.neutral(name), "-Dcold=", INTERPRETER))


if __name__ == "__main__":
    unittest.main()
