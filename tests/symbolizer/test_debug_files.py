"""The ways debug info is packed and shipped, each of which must give the answers of the plain file."""

import itertools
import lzma
import re
import shutil
import unittest

from fixtures import PROGRAMS, SymbolizerTest, sections, symbols
from harness import run


class Packings(SymbolizerTest):
    def test_separate_debug_file(self):
        for build_id in ["sha1", "none"]:
            with self.subTest(build_id=build_id):
                binary = self.build("gcc", "-g", f"-Wl,--build-id={build_id}")
                stripped, debug = self.split_off_debug_file(binary)
                self.assert_like_llvm(stripped, oracle=binary)
                (self.directory / ".debug").mkdir(exist_ok=True)
                debug = debug.rename(self.directory / ".debug" / debug.name)
                self.assert_like_llvm(stripped, oracle=binary)
                debug = debug.rename(self.directory / "elsewhere")
                self.assert_like_llvm(stripped, "--debug", debug, oracle=binary)
                self.assert_like_llvm(debug, oracle=binary)

    def test_compressed_sections(self):
        binary = self.build("gcc", "-g")
        for method, mark in [("zlib", "ZLIB"), ("zstd", "ZSTD"), ("zlib-gnu", ".zdebug_info")]:
            with self.subTest(method=method):
                self.run_here("objcopy", f"--compress-debug-sections={method}", binary, method)
                self.assertIn(mark, self.run_here("readelf", "-tW", method).stdout)
                self.assert_like_llvm(method, oracle=binary)

    def test_dwz(self):
        for (compiler, sources), standard in itertools.product(
            [("gcc", {}), ("g++", {"sources": [PROGRAMS / "shapes.cc"]})], [[], ["-5"]]
        ):
            with self.subTest(compiler=compiler, standard=standard):
                binary = self.build(compiler, "-g", **sources)
                for copy in ["first", "second"]:
                    shutil.copy(binary, self.directory / copy)
                self.run_here("dwz", *standard, "-m", "alt", "first", "second")
                self.assert_like_llvm("first", oracle=binary)
                self.assertEqual(self.report("first", "alt")["pieces"], self.report(binary)["pieces"])

                # The server is given no alt file, and must not find it by its path.
                alone = self.report("first")
                self.assertTrue(alone["findings"]["missing_alt_file"]["blocks"])
                self.assertLess(alone["richness"], self.report("first", "alt")["richness"])
                self.run_here("strip", "--keep-section=.gnu_debugaltlink", "first", "-o", "stripped")
                self.assertEqual(list(self.report("stripped")["findings"]), ["no_line_tables"])
                if not standard:
                    self.assertIn(f"Build ID: {alone['missing_alt']}\n", self.run_here("readelf", "-n", "alt").stdout)

    def test_split_dwarf(self):
        for compiler, dwarf in itertools.product(["gcc", "clang-19"], ["-gdwarf-4", "-gdwarf-5"]):
            with self.subTest(compiler=compiler, dwarf=dwarf):
                whole = self.build(compiler, dwarf, "-ffunction-sections", name="whole")
                split = self.build(compiler, dwarf, "-ffunction-sections", "-gsplit-dwarf", name=f"{compiler}{dwarf}")
                self.assert_like_llvm(split, oracle=whole)
                self.assertEqual(self.report("--search", split)["pieces"], self.report(whole)["pieces"])
                self.assertIn("for 2 of", self.report(split)["findings"]["missing_split_dwarf"]["cause"])

                if (compiler, dwarf) == ("gcc", "-gdwarf-5"):
                    continue  # no packer takes these: dwp crashes, and llvm-dwp never ends
                parts = list(self.directory.glob(f"{split.name}-*.dwo"))
                self.run_here("dwp" if dwarf == "-gdwarf-4" else "llvm-dwp-19", *parts, "-o", f"{split}.dwp")
                for part in parts:
                    part.unlink()
                self.assert_like_llvm(split, oracle=whole)

    def test_split_dwarf_with_type_units_and_in_object_files(self):
        source = [PROGRAMS / "shapes.cc"]
        for compiler, flag in [("g++", "-gsplit-dwarf"), ("clang++-19", "-gsplit-dwarf=single")]:
            with self.subTest(compiler=compiler):
                whole = self.build(compiler, "-g", name="whole", sources=source)
                part = self.build(compiler, "-g", "-c", "-fdebug-types-section", flag, name="part.o", sources=source)
                self.assert_like_llvm(self.build(compiler, sources=[part]), oracle=whole)

    def test_dwo_files_that_arrive_later_or_have_moved(self):
        whole, split = self.build("clang-19", "-g", name="whole"), self.build("clang-19", "-g", "-gsplit-dwarf")
        moved = self.directory / "moved"
        moved.mkdir()
        split = split.rename(moved / "program")
        parts = [part.rename(f"{part}.away") for part in self.directory.glob("*.dwo")]
        self.assertIn("BINARY.dwp", self.symbolize("-e", split, "0x1").stderr)
        for part in parts:
            part.rename(moved / part.stem)
        self.assert_like_llvm(split, oracle=whole)

    def test_symbol_tables_alone(self):
        self.assert_like_llvm(self.build("gcc"), inlined=False)
        library = self.build("gcc", "-shared", "-fPIC", "-s", name="library")
        self.assert_like_llvm(library, inlined=False)
        self.assertEqual(self.report(library)["detail"], "names")

    def test_mini_debug_info(self):
        binary = self.build("gcc", "-Wl,--export-dynamic-symbol=work")
        stripped, table = self.split_off_debug_file(binary, link=False)
        run("objcopy", "--strip-symbol=work", table)
        table.write_bytes(lzma.compress(table.read_bytes()))
        run("objcopy", f"--add-section=.gnu_debugdata={table}", stripped)
        self.assert_like_llvm(stripped, oracle=binary, inlined=False)

    def test_the_plt_takes_no_other_function_s_name(self):
        binary = self.build("g++", "-g", sources=[PROGRAMS / "shapes.cc"])
        self.assertEqual(self.ours(binary, [sections(binary)[".plt"].address + 16])[0], "??\n??:0:0")


class Identity(SymbolizerTest):
    def test_build_ids_of_each_length(self):
        for style, digits in [("fast", 16), ("md5", 32), ("sha1", 40)]:
            binary = self.build("clang-19", "-g", "-fuse-ld=lld", f"-Wl,--build-id={style}")
            expected = re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)[1]
            self.assertEqual(len(expected), digits)
            for file in [binary, *self.split_off_debug_file(binary)]:
                self.assertEqual(self.report(file)["id"], expected)

    def test_a_derived_id_survives_every_strip(self):
        strips = [["strip"], ["strip", "-g"], ["eu-strip"], ["llvm-strip-19"], ["llvm-strip-19", "--strip-sections"]]
        layouts = [
            ["-fuse-ld=bfd"],
            ["-fuse-ld=bfd", "-Wl,-z,noseparate-code"],
            ["-fuse-ld=gold"],
            ["-fuse-ld=lld"],
            ["-fuse-ld=lld", "-Wl,-z,separate-code"],
            ["-fuse-ld=mold"],
        ]
        ids = set()
        for layout in layouts:
            binary = self.build("gcc", "-g", "-B/usr/lib/llvm-19/bin", *layout, "-Wl,--build-id=none")
            expected = self.report(binary)["id"]
            ids.add(expected)
            for strip in strips:
                with self.subTest(layout=layout, strip=strip):
                    self.run_here(*strip, binary, "-o", "stripped")
                    self.assertEqual(self.report("stripped")["id"], expected)
        self.assertEqual(len(ids), len(layouts))

    def test_a_debug_file_with_no_id_needs_its_binary(self):
        binary = self.build("gcc", "-g", "-Wl,--build-id=none")
        for link in [True, False]:
            stripped, debug = self.split_off_debug_file(binary, link)
            self.assertEqual(self.report(stripped, debug), self.report(binary))
        for search in [[], ["--search"]]:
            self.assert_refused(*search, debug, saying="cannot name its binary; give the binary together")

    def test_another_build_s_debug_file_is_refused(self):
        for build_id, link, reason in [
            ("sha1", True, "its build-id is"),
            ("none", True, "checksum"),
            ("none", False, "sections differ"),
        ]:
            with self.subTest(reason=reason):
                stripped, _ = self.split_off_debug_file(self.build("gcc", "-g", f"-Wl,--build-id={build_id}"), link)
                _, wrong = self.split_off_debug_file(
                    self.build("gcc", "-g", "-O1", f"-Wl,--build-id={build_id}", name="other")
                )
                self.assert_refused(stripped, wrong, saying=f"other.dbg belongs to another build.*{reason}")

    def test_a_stale_debug_file_beside_the_binary_is_passed_over(self):
        binary = self.build("gcc", "-g")
        stripped, debug = self.split_off_debug_file(binary)
        shutil.copy(self.build("gcc", "-g", "-O1", name="other"), debug)
        result = self.symbolize("-e", stripped, hex(symbols(binary)["work"].start))
        self.assertEqual(result.stdout, "??\n??:0:0\n\n")
        self.assertIn("no line tables", result.stderr)


if __name__ == "__main__":
    unittest.main()
