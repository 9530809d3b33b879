"""The recipes of docs/builds.md for Bazel, Go and Cargo, taken from that page."""

import unittest

from downloads import conda_prefix
from fixtures import PROGRAM, RecipeTest, new_directory, recipe
from harness import CACHE

GO = """package main

import "os"

func step(value int) int {
	if value%3 == 0 {
		return value / 3
	}
	return value*7 + 1
}

//go:noinline
func night(value int) int {
	for i := 0; i < 1000; i++ {
		value = step(value) + i
	}
	return value
}

func main() { println(night(len(os.Args))) }
"""

RUST = """#[no_mangle]
#[inline(never)]
pub fn night(rounds: usize) -> usize {
    (0..rounds).fold(1, |value, i| if value % 3 == 0 { value / 3 + i } else { value.wrapping_mul(7) })
}

fn main() {
    println!("{}", night(std::env::args().count()));
}
"""


class MoreRecipes(RecipeTest):
    def check_cycle(self, title, binary, function, format):
        def build():
            self.shell("sh", "-ec", self.own(recipe(title)))
            return (self.directory / binary).read_bytes()

        plain = build()
        self.publish(binary, function, format)
        optimized = build()
        self.assertNotEqual(optimized, plain)
        self.assertEqual(build(), optimized)
        self.assertBuiltWithLatest()

    def test_bazel(self):
        (self.directory / "search.c").write_text(PROGRAM.read_text())
        (self.directory / "WORKSPACE").touch()
        (self.directory / "BUILD").write_text('cc_binary(name = "search", srcs = ["search.c"])\nexports_files(["search.afdo"])')
        # Bazel would download rules_cc, and Debian's is too new for Debian's Bazel. Its rules are the built-in ones.
        rules_cc = new_directory()
        (rules_cc / "cc").mkdir()
        (rules_cc / "WORKSPACE").touch()
        (rules_cc / "cc/BUILD").touch()
        names = ["cc_binary", "cc_library", "cc_toolchain", "cc_toolchain_suite"]
        (rules_cc / "cc/defs.bzl").write_text("".join(f"def {name}(**given):\n  native.{name}(**given)\n" for name in names))
        rules = {"rules_cc": rules_cc, "rules_java": "/usr/share/bazel/rules/java", "platforms": "/usr/share/bazel/tools/platforms"}
        settings = [f"startup --output_user_root={self.directory}.bazel", "build --experimental_repository_disable_download"]
        settings += [f"build --override_repository={name}={path}" for name, path in rules.items()]
        (self.directory / ".bazelrc").write_text("\n".join(settings))
        self.env["CC"] = "clang-19"
        self.addCleanup(self.shell, "bazel", "shutdown")
        self.check_cycle("Bazel", "bazel-bin/search", "night", "llvm")

    def test_go(self):
        (self.directory / "go.mod").write_text("module search\n\ngo 1.21\n")
        (self.directory / "main.go").write_text(GO)
        self.env["PATH"] = f"{conda_prefix('go-nocgo=1.24')}/bin:{self.env['PATH']}"
        self.env |= {"GOTOOLCHAIN": "local", "GOPROXY": "off", "CGO_ENABLED": "0", "GOCACHE": str(CACHE / "go-build")}
        self.check_cycle("Go", "search", "main.night", "go")

    def test_cargo(self):
        (self.directory / "Cargo.toml").write_text('[package]\nname = "search"\nversion = "1.0.0"\nedition = "2021"\n')
        (self.directory / "src").mkdir()
        (self.directory / "src/main.rs").write_text(RUST)
        self.env |= {"RUSTC_BOOTSTRAP": "1", "CARGO_NET_OFFLINE": "true", "CARGO_HOME": f"{self.directory}.cargo"}
        self.check_cycle("Cargo", "target/release/search", "night", "llvm")


unittest.main()
