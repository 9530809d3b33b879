"""Newer Go and GCC releases from conda-forge, Go's other link modes, and Debian's own libraries and kernel."""

import random
import unittest

import test_go
from downloads import conda_prefix, debian_kernel, gcc
from fixtures import SymbolizerTest, sections


class Go124(test_go.Go):
    release = "1.24"

    @classmethod
    def setUpClass(cls):
        cls.go = conda_prefix(f"go-nocgo={cls.release}") / "bin/go"

    def test_position_independent_and_arm(self):
        self.assert_stripped_is_alike(self.build_go("pie", "-buildmode=pie"))
        self.assert_stripped_is_alike(self.build_go("arm", GOARCH="arm64"))


class Go126(Go124):
    release = "1.26"


class DebianGo(test_go.Go):
    def test_external_linkers(self):
        for linker in ["bfd", "lld"]:
            flags = f"-ldflags=-linkmode=external -extld=clang-19 -extldflags=-fuse-ld={linker}"
            self.assert_stripped_is_alike(self.build_go(linker, "-buildmode=pie", flags, CGO_ENABLED="1"))


class RealFiles(SymbolizerTest):
    def spread(self, path):
        text, chance = sections(path)[".text"], random.Random(1)
        return [text.address + chance.randrange(text.size) for _ in range(20000)]

    def test_newest_gcc(self):
        binary = self.build(gcc("16"), "-g")
        self.assert_like_llvm(binary)
        self.assertEqual(self.report(binary)["release"], 16)

    def test_kernel(self):
        vmlinux = next(debian_kernel().glob("usr/lib/debug/boot/vmlinux-*"))
        self.assert_like_llvm(vmlinux, addresses=self.spread(vmlinux))

    def test_kernel_module(self):
        module = next(debian_kernel().rglob("xfs.ko"))
        self.assert_like_llvm(module, oracle=self.link_at_zero(module), addresses=self.spread(module))


if __name__ == "__main__":
    unittest.main()
