"""Compilers, languages, linkers and their options, with llvm-symbolizer as the oracle at every byte of code."""

import itertools
import json
import unittest

from fixtures import C_SOURCES, PROFILING, PROGRAMS, SymbolizerTest, as_input, code_addresses, sections, symbols
from harness import BUILD, run

COMPILERS = ["gcc", "clang-19"]
LINKERS = ["bfd", "gold", "lld", "mold"]
FREESTANDING = ["-nostdlib", "-fuse-ld=lld", "-Wl,-e,main", "-static"]


class Compilers(SymbolizerTest):
    def test_c_and_cxx_in_each_dwarf_version(self):
        for compiler, dwarf in itertools.product(COMPILERS, ["-gdwarf-3", "-gdwarf-4", "-gdwarf-5", "-gdwarf64"]):
            with self.subTest(compiler=compiler, dwarf=dwarf):
                self.assert_like_llvm(self.build(compiler, "-g", dwarf))
        for compiler, dwarf in itertools.product(["g++", "clang++-19"], ["-gdwarf-4", "-gdwarf-5"]):
            with self.subTest(compiler=compiler, dwarf=dwarf):
                self.assert_like_llvm(
                    self.build(compiler, dwarf, "-fdebug-types-section", sources=[PROGRAMS / "shapes.cc"])
                )

    def test_two_compilers_and_versions_in_one_file(self):
        first = self.build("gcc", "-gdwarf-4", "-c", name="main.o", sources=C_SOURCES[:1])
        second = self.build("clang-19", "-gdwarf-5", "-c", name="other.o", sources=C_SOURCES[1:])
        self.assert_like_llvm(self.build("gcc", sources=[first, second]))

    def test_light_debug_info(self):
        for compiler, flags in [("gcc", ["-g1"]), ("clang-19", PROFILING), ("clang-19", ["-gline-tables-only"])]:
            with self.subTest(flags=flags):
                self.assert_like_llvm(self.build(compiler, *flags))

    def test_relative_and_remapped_paths(self):
        for compiler, dwarf in itertools.product(COMPILERS, ["-gdwarf-4", "-gdwarf-5"]):
            with self.subTest(compiler=compiler, dwarf=dwarf):
                run(
                    compiler,
                    "-O2",
                    dwarf,
                    f"-ffile-prefix-map={PROGRAMS.parent}=.",
                    "programs/main.c",
                    "programs/other.c",
                    "-o",
                    self.directory / "program",
                    cwd=PROGRAMS.parent,
                )
                self.assert_like_llvm(self.directory / "program")

    def test_rust_with_both_manglings(self):
        for flags in [[], ["-Csymbol-mangling-version=v0"]]:
            with self.subTest(flags=flags):
                self.run_here("rustc", "-O", "-g", "-Cprefer-dynamic", *flags, PROGRAMS / "counter.rs", "-o", "program")
                self.assert_like_llvm(self.directory / "program")
                self.assertEqual(self.report("program")["compiler"], "rust")

    def test_other_architectures(self):
        for target, page in [("aarch64-linux-gnu", 65536), ("i386-linux-gnu", 4096)]:
            with self.subTest(target=target):
                self.assert_like_llvm(
                    self.build("clang-19", "-g", f"--target={target}", *FREESTANDING, f"-Wl,-z,max-page-size={page}")
                )

    def test_gcc_clones(self):
        binary = self.build("gcc", "-g")
        for suffix in [".cold", ".part.", ".isra."]:
            self.assertTrue(any(suffix in name for name in symbols(binary)), suffix)
        self.assert_like_llvm(binary)

    def test_link_time_optimization(self):
        for compiler, *flags in [
            ("gcc", "-flto"),
            ("gcc", "-flto", "-flto-partition=max"),
            ("clang-19", "-flto", "-fuse-ld=lld"),
            ("clang-19", "-flto=thin", "-fuse-ld=lld"),
        ]:
            with self.subTest(flags=flags):
                self.assert_like_llvm(self.build(compiler, "-g", *flags))


class Linkers(SymbolizerTest):
    def objects(self, compiler, *flags):
        common = ["-g", "-c", "-fPIE", "-ffunction-sections", *flags]
        return [self.build(compiler, *common, name=f"{source.stem}.o", sources=[source]) for source in C_SOURCES]

    @unittest.skipIf(BUILD.name == "sanitize", "these layouts take the same paths through our code as the other tests")
    def test_layouts(self):
        objects = self.objects("gcc")
        layouts = [
            "-pie",
            "-no-pie",
            "-shared",
            "-Wl,-z,max-page-size=65536",
            "-Wl,-z,separate-code",
            "-Wl,-z,noseparate-code",
        ]
        for linker, layout in itertools.product(LINKERS, layouts):
            if linker == "gold" and "separate-code" in layout:
                continue  # gold has no such option
            with self.subTest(linker=linker, layout=layout):
                extra = ["-Wl,-Bsymbolic"] if layout == "-shared" else []
                self.assert_like_llvm(self.build("clang-19", f"-fuse-ld={linker}", layout, *extra, sources=objects))

    def test_discarded_code_does_not_cover_real_code(self):
        """llvm-symbolizer is misled here, so it reads a build that never had the discarded function."""
        for compiler, dwarf in itertools.product(COMPILERS, ["-gdwarf-4", "-gdwarf-5"]):
            for name, defines in [("clean", []), ("littered", ["-DDISCARDED"])]:
                objects = self.objects(compiler, dwarf, *defines)
                for linker in LINKERS:
                    self.build(
                        "clang-19", f"-fuse-ld={linker}", "-Wl,--gc-sections", name=f"{name}-{linker}", sources=objects
                    )
            discarded_bytes = len(symbols(self.directory / "main.o")["never_called"])
            for linker in LINKERS:
                with self.subTest(compiler=compiler, dwarf=dwarf, linker=linker):
                    clean, littered = self.directory / f"clean-{linker}", self.directory / f"littered-{linker}"
                    self.assertGreater(discarded_bytes, symbols(littered)["work"].stop)
                    addresses = code_addresses(littered)
                    self.assert_answers(
                        addresses, self.ours(littered, addresses), self.llvm(clean, code_addresses(clean))
                    )

    def test_folded_functions_answer_as_one_of_them(self):
        objects = self.objects("clang-19")
        for linker in ["gold", "lld", "mold"]:
            with self.subTest(linker=linker):
                binary = self.build("clang-19", f"-fuse-ld={linker}", "-Wl,--icf=all", sources=objects)
                twins = {found for name, found in symbols(binary).items() if "twin" in name}
                self.assertEqual(len(twins), 1)
                folded = twins.pop()
                self.assert_like_llvm(binary, addresses=[a for a in code_addresses(binary) if a not in folded])
                piece = next(p for p in self.report(binary)["pieces"] if p["begin"] == folded.start)
                for _, _, [[function, start_line, line, _]] in piece["spans"]:
                    self.assertIn("twin", function)
                    self.assertIn(line - start_line, range(4))

    def test_bolt_outputs_share_an_id_and_are_kept_apart(self):
        binary = self.build("clang-19", "-g", "-no-pie", "-Wl,--emit-relocs,--build-id")
        outputs = [self.directory / "plain", self.directory / "reversed"]
        for output, order in zip(outputs, ["none", "reverse"]):
            self.run_here("llvm-bolt-19", binary, "-o", output, "-update-debug-sections", f"-reorder-blocks={order}")
            self.assert_like_llvm(output)
        self.assertEqual(*(run("readelf", "-n", output).stdout.split("Build ID: ")[1][:40] for output in outputs))
        reports = [self.report(file) for file in [binary, *outputs]]
        self.assertEqual(len({report["id"] for report in reports}), 3)
        self.assertEqual([report["bolt"] for report in reports], [False, True, True])
        self.assert_refused(*outputs, saying="belongs to another build")
        run("llvm-strip-19", outputs[0], "-o", self.directory / "stripped")
        self.assertEqual(self.report("stripped", outputs[0]), reports[1])
        run("llvm-objcopy-19", "--only-keep-debug", outputs[0], self.directory / "debug")
        self.assertEqual(self.report("stripped", "debug"), reports[1])

    def test_relocatable_files_as_kernel_modules_are(self):
        for compiler, target in [("gcc", []), ("clang-19", ["--target=aarch64-linux-gnu"])]:
            with self.subTest(compiler=compiler):
                objects = [
                    self.build(compiler, "-g", "-c", *target, name=f"{s.stem}.o", sources=[s]) for s in C_SOURCES
                ]
                self.run_here("ld.lld-19", "-r", *objects, "-o", "module.ko")
                module = self.directory / "module.ko"
                self.assert_like_llvm(
                    module, oracle=self.link_at_zero(module), addresses=range(sections(module)[".text"].size)
                )


class Pieces(SymbolizerTest):
    def test_spans_hold_what_a_profile_needs(self):
        binary = self.build("clang-19", *PROFILING)
        spans = [
            span for piece in self.report(binary)["pieces"] if piece["spans"][0][2][0][1] for span in piece["spans"]
        ]
        ends = [address for begin, end, _ in spans for address in (begin, end - 1)]
        lines = self.run_here("llvm-symbolizer-19", "--obj", binary, "--output-style=JSON", input=as_input(ends)).stdout
        expected = [
            [
                [frame[key] for key in ("FunctionName", "StartLine", "Line", "Discriminator")]
                for frame in json.loads(line)["Symbol"]
            ]
            for line in lines.splitlines()
        ]
        self.assertEqual([chain for _, _, chain in spans for _ in range(2)], expected)
        self.assertTrue(any(frame[3] for chain in expected for frame in chain[1:]), "no call has a discriminator")

    def test_only_the_hot_piece_is_entered(self):
        for compiler, flags in [("gcc", ["-g"]), ("gcc", []), ("clang-19", ["-g", "-fbasic-block-sections=all"])]:
            with self.subTest(compiler=compiler, flags=flags):
                binary = self.build(compiler, *flags)
                pieces = [piece for piece in self.report(binary)["pieces"] if piece["function"] == "work"]
                self.assertEqual(
                    {p["symbol"]: (range(p["begin"], p["end"]), p["is_entry"]) for p in pieces},
                    {
                        name: (found, name == "work")
                        for name, found in symbols(binary).items()
                        if name.startswith("work") and found
                    },
                )
                self.assertGreater(len(pieces), 1)

    def test_the_index_is_the_same_on_any_number_of_threads(self):
        binary, indexes = self.build("gcc", "-g", "-flto", "-flto-partition=max"), set()
        for threads in [1, 2, 7]:
            self.index(binary, f"--threads={threads}")
            indexes.add((self.directory / "index").read_bytes())
        self.assertEqual(len(indexes), 1)


if __name__ == "__main__":
    unittest.main()
