"""The tests of GCC 12, with each newer release from conda-forge."""

import unittest

import test_gcc


class Gcc13Test(test_gcc.Gcc12Test):
    release = "13"

    def test_a_profile_from_an_older_release(self):
        self.check_counts("12")


class Gcc14Test(Gcc13Test):
    release = "14"


class Gcc15Test(Gcc13Test):
    release = "15"


class Gcc16Test(Gcc13Test):
    release = "16"


if __name__ == "__main__":
    unittest.main()
