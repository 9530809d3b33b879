"""The recipes of docs/builds.md for CMake and Make, taken from that page, and ccache's view of them."""

import json
import shlex
import unittest

from fixtures import PROGRAM, RecipeTest, recipe
from harness import SOURCE, run


class Recipes(RecipeTest):
    def write_cmake_project(self, body):
        (self.directory / "search.c").write_text(PROGRAM.read_text())
        (self.directory / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.22)\nproject(p C)\n{body}")

    def configure(self, compiler, generator, *more):
        settings = [*more, f"-DCMAKE_C_COMPILER={compiler}", "-DCMAKE_C_FLAGS=-O2 -Werror", "-DCMAKE_C_COMPILER_LAUNCHER=ccache"]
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
                                     anneal_optimize(search NAME {self.name} LOCK anneal.lock)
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
        self.shell("sh", "-c", f"{build} --target search_update_lock")
        self.assertEqual(self.compilations(build), (2, 0))

        self.shell("cmake", "-B", "out put", "-DANNEAL_BASELINE=ON")
        self.assertEqual(self.compilations(build), (2, 0))
        self.assertEqual(self.server.status(self.name)["builds"][0]["profile"], "none")
        self.assertNotIn("sample-use", (self.directory / "out put/build.ninja").read_text())

    def flags_by_source(self) -> dict:
        commands = json.loads((self.directory / "out put/compile_commands.json").read_text())
        return {command["file"].rsplit("/")[-1]: " ".join(shlex.split(command["command"])) for command in commands}

    def test_cmake_finds_the_libraries_that_go_into_a_program(self):
        sources = "direct indirect objects common claimed dynamic behind_dynamic unrelated other".split()
        for source in sources:
            (self.directory / f"{source}.c").write_text("")
        self.write_cmake_project("""find_package(Anneal REQUIRED)
            add_executable(search search.c $<TARGET_OBJECTS:objects>)
            anneal_optimize(search NAME search)
            foreach(name direct indirect common claimed behind_dynamic unrelated)
                add_library(${name} STATIC ${name}.c)
            endforeach()
            add_library(objects OBJECT objects.c)
            add_library(dynamic SHARED dynamic.c)
            add_library(bundle INTERFACE)
            add_library(my::direct ALIAS direct)
            target_link_libraries(search my::direct dynamic common claimed m)
            target_link_libraries(direct PRIVATE $<$<BOOL:ON>:bundle>)
            target_link_libraries(bundle INTERFACE indirect)
            target_link_libraries(indirect direct)
            target_link_libraries(dynamic PRIVATE behind_dynamic)
            add_executable(other other.c)
            target_link_libraries(other common claimed)
            anneal_optimize(other NAME other LIBRARIES claimed)""")
        self.configure("clang-19", "Ninja", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
        having = lambda text: {source[:-2] for source, flags in self.flags_by_source().items() if text in flags}
        self.assertEqual(having("/search.search.llvm"), {"search", "direct", "indirect", "objects"})
        self.assertEqual(having("/other.other.llvm"), {"other", "claimed"})
        self.assertEqual(having("-fdebug-info-for-profiling"), having("-fprofile-sample-use") | {"common"})

    def test_cmake_builds_the_best_recipe_where_it_is_safe(self):
        self.write_cmake_project(self.own(recipe("CMake")))
        heuristic = "-inline-enable-cost-benefit-analysis"

        def build(*settings):
            self.shell("cmake", "-B", "out put", *settings)
            log = self.shell("cmake", "--build", "out put", "--verbose").stdout
            return self.server.status(self.name)["builds"][0], log

        self.configure("clang-19", "Ninja", "-DCMAKE_BUILD_TYPE=Release")
        first, log = build()
        self.assertEqual((first["flavor"], log.count(heuristic)), ("x86_64/llvm-probes", 1))
        self.assertIn("-fno-unique-internal-linkage-names", log)
        self.publish("out put/search", "night", "llvm")
        _, log = build("-DCMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE=ON", "-DANNEAL_UNIQUE_NAMES=ON")
        self.assertBuiltWithLatest()
        self.assertIn(f"-plugin-opt={heuristic}", log)
        self.assertIn(f"-funique-internal-linkage-names -fmacro-prefix-map={self.directory}=.", log)

        # Under -Werror, clang would refuse the profile of probes that the name has now.
        split, log = build("-DCMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE=OFF", "-DCMAKE_C_FLAGS=-Werror -fsplit-machine-functions")
        self.assertEqual((split["flavor"], split["profile"]), ("x86_64/llvm", "none"))
        self.assertIn("without pseudo-probes", log)
        self.assertEqual(build("-DCMAKE_C_FLAGS=-Werror", "-DANNEAL_PROBES=OFF")[0]["flavor"], "x86_64/llvm")

    def test_make(self):
        (self.directory / "search.c").write_text(PROGRAM.read_text())
        (self.directory / "Makefile").write_text(self.own(recipe("Make")))
        self.check_cycle("make CC='ccache clang-19'", "rm search.o search.prof", "search", "llvm")


unittest.main()
