"""The recipes of docs/builds.md for CMake and Make, taken from that page, and ccache's view of them."""

import os
import unittest

from fixtures import PROGRAM, RecipeTest, recipe
from harness import SOURCE, run


class Recipes(RecipeTest):
    def write_cmake_project(self, body):
        (self.directory / "search.c").write_text(PROGRAM.read_text())
        (self.directory / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.22)\nproject(p C)\n{body}")

    def configure(self, compiler, generator):
        settings = [f"-DCMAKE_C_COMPILER={compiler}", "-DCMAKE_C_FLAGS=-O2 -Werror", "-DCMAKE_C_COMPILER_LAUNCHER=ccache"]
        self.shell("cmake", "-B", "out put", "-G", generator, f"-DAnneal_DIR={SOURCE}/deploy/cmake", *settings)

    def compilations(self, command):
        """ccache's misses and hits during a command."""
        self.shell("ccache", "--zero-stats")
        self.shell("sh", "-ec", command)
        counts = dict(line.split("\t") for line in self.shell("ccache", "--print-stats").stdout.splitlines())
        return int(counts["cache_miss"]), int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"])

    def check_cycle(self, build, clean, binary, format):
        self.assertEqual(self.compilations(build), (1, 0))
        self.assertEqual(self.server.status(self.name)["builds"][0]["profile"], "none")
        self.assertEqual(self.compilations(build), (0, 0))
        self.publish(binary, "night", format)
        self.assertEqual(self.compilations(build), (1, 0))
        self.assertEqual(self.compilations(build), (0, 0))
        self.assertEqual(self.compilations(f"{clean}; {build}"), (0, 1))
        self.assertBuiltWithLatest()
        self.env["ANNEAL_SERVER"] = "http://127.0.0.1:0"
        self.assertEqual(self.compilations(f"rm '{binary}'; {build}"), (0, 0))
        self.assertTrue(run(self.directory / binary).stdout)

    def check_cmake(self, compiler, generator, format):
        self.write_cmake_project(self.own(recipe("CMake")))
        self.configure(compiler, generator)
        self.check_cycle("cmake --build 'out put'", "cmake --build 'out put' --target clean", "out put/search", format)

    def test_cmake_with_clang_and_ninja(self):
        self.check_cmake("clang-19", "Ninja", "llvm")

    def test_cmake_with_gcc_and_make(self):
        self.check_cmake("gcc", "Unix Makefiles", "gcc" + run("gcc", "-dumpversion").stdout.strip())

    def test_cmake_with_a_library_a_late_source_and_a_lock(self):
        self.write_cmake_project(f"""find_package(Anneal REQUIRED)
                                     add_subdirectory(part)
                                     add_executable(search)
                                     target_link_libraries(search part)
                                     anneal_optimize(search NAME {self.name} LIBRARIES part LOCK anneal.lock)
                                     target_sources(search PRIVATE $<$<BOOL:ON>:search.c>)""")
        (self.directory / "part").mkdir()
        (self.directory / "part/part.c").write_text("int part;")
        (self.directory / "part/CMakeLists.txt").write_text("add_library(part STATIC part.c)")
        self.configure("clang-19", "Ninja")
        build = "cmake --build 'out put'"
        self.assertEqual(self.compilations(build), (2, 0))
        self.publish("out put/search", "night", "llvm")
        self.assertEqual(self.compilations(build), (2, 0))
        self.publish("out put/search", "day", "llvm")
        self.assertEqual(self.compilations(build), (0, 0))
        os.unlink(self.directory / "anneal.lock")
        self.assertEqual(self.compilations(build), (2, 0))

        self.shell("cmake", "-B", "out put", "-DANNEAL_BASELINE=ON")
        self.assertEqual(self.compilations(build), (2, 0))
        self.assertEqual(self.server.status(self.name)["builds"][0]["profile"], "none")
        self.assertNotIn("sample-use", (self.directory / "out put/build.ninja").read_text())

    def test_make(self):
        (self.directory / "search.c").write_text(PROGRAM.read_text())
        (self.directory / "Makefile").write_text(self.own(recipe("Make")))
        self.check_cycle("make CC='ccache clang-19'", "rm search.o search.prof", "search", "llvm")


unittest.main()
