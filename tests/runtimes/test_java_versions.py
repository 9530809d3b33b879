"""The tests of test_java.py on later JVMs, and with collectors and flags that change how frames are built."""

import unittest

import test_java
from downloads import conda_prefix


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
