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
        # Bazel would download these two. This build needs only its built-in rules.
        empty = new_directory()
        (empty / "WORKSPACE").touch()
        for folder, names in {"cc": ["cc_library", "cc_toolchain", "cc_toolchain_suite"], "java": ["java_import", "java_runtime"]}.items():
            (empty / folder).mkdir()
            (empty / folder / "BUILD").touch()
            (empty / folder / "defs.bzl").write_text("".join(f"def {name}(**given):\n  native.{name}(**given)\n" for name in names))
        prefix = conda_prefix("bazel=6")
        self.env |= {"PATH": f"{prefix}/bin:{self.env['PATH']}", "CONDA_PREFIX": str(prefix), "JAVA_HOME": f"{prefix}/lib/jvm"}
        settings = [f"startup --output_base={self.directory}.bazel", "build --experimental_repository_disable_download"]
        settings += [f"build --override_repository={name}={empty}" for name in ("rules_cc", "rules_java")]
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
