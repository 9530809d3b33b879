import unittest

from traces import TraceCase

STEPS = 25000
NO_AVX512 = "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW"


class Traces(TraceCase):
    def test_c_with_each_set_of_string_functions(self):
        self.compile("gcc", "mix.c")
        for tunables in ("", NO_AVX512, f"{NO_AVX512},-AVX2,-AVX,-AVX_Fast_Unaligned_Load,-FMA"):
            with self.subTest(tunables):
                self.check(STEPS, GLIBC_TUNABLES=tunables)

    def test_cxx(self):
        self.compile("clang++-19", "mix.cc", "-march=x86-64-v3")
        self.check(STEPS)


unittest.main()
