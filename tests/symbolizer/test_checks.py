"""What the index says of a build, and what its owner is told to change."""

import unittest

from fixtures import C_SOURCES, PROFILING, SymbolizerTest, sections


class Checks(SymbolizerTest):
    def test_each_finding_names_the_flag_to_add(self):
        cases = [
            ("gcc", ["-s"], "no_line_tables", True, "-g"),
            ("clang-19", [], "no_line_tables", True, "-gline-tables-only -fdebug-info-for-profiling"),
            ("clang-19", ["-gline-tables-only"], "no_start_lines", True, "add -fdebug-info-for-profiling"),
            ("clang-19", ["-g", "-DDISCARDED"], "no_discriminators", False, "add -fdebug-info-for-profiling"),
            ("gcc", ["-g", "-gsplit-dwarf"], "missing_split_dwarf", True, "BINARY.dwp"),
        ]
        for compiler, flags, code, blocks, flag in cases:
            with self.subTest(compiler=compiler, flags=flags):
                findings = self.report(self.build(compiler, *flags))["findings"]
                self.assertEqual(list(findings), [code])
                self.assertEqual(findings[code]["blocks"], blocks)
                self.assertIn(flag, findings[code]["remedy"])

    def test_good_builds_have_no_findings(self):
        for compiler, flags, expected in [
            ("gcc", ["-g"], ("gcc", 12)),
            ("gcc", ["-g1"], ("gcc", 12)),
            ("clang-19", PROFILING, ("clang", 19)),
        ]:
            report = self.report(self.build(compiler, *flags))
            self.assertEqual((report["findings"], report["detail"]), ({}, "scopes"))
            self.assertEqual((report["compiler"], report["release"]), expected)

    def test_a_program_too_small_to_need_discriminators_is_not_told_to_add_them(self):
        (self.directory / "tiny.c").write_text("int main(void)\n{\n    return 0;\n}\n")
        self.assertEqual(self.report(self.build("clang-19", *PROFILING, sources=["tiny.c"]))["findings"], {})

    def test_one_good_library_does_not_hide_a_poor_program(self):
        good = self.build("clang-19", *PROFILING, "-c", name="other.o", sources=C_SOURCES[1:])
        for flags, code in [([], "few_line_tables"), (["-gline-tables-only"], "few_start_lines")]:
            binary = self.build("clang-19", "-DDISCARDED", *flags, sources=[C_SOURCES[0], good])
            self.assertEqual(list(self.report(binary)["findings"]), [code])

    def test_profiling_schemes_are_detected(self):
        def schemes(*flags):
            report = self.report(self.build("clang-19", *flags))
            return report["fs_discriminators"], report["unique_names"], report["probe_bytes"]

        self.assertEqual(schemes(*PROFILING), (False, False, 0))
        self.assertEqual(schemes(*PROFILING, "-mllvm", "-enable-fs-discriminator"), (True, False, 0))
        self.assertEqual(schemes(*PROFILING, "-funique-internal-linkage-names"), (False, True, 0))
        found = schemes("-g", "-fpseudo-probe-for-profiling")
        self.assertEqual(found, (False, True, sections(self.directory / "program")[".pseudo_probe"].size))

    def test_files_of_one_build_are_ordered_by_what_they_hold(self):
        binary = self.build("gcc", "-g", "-gsplit-dwarf", "-Wl,--export-dynamic-symbol=work")
        self.run_here("strip", binary, "-o", "exports")
        self.run_here("strip", "-g", binary, "-o", "symbols")
        parts = sorted(self.directory.glob("*.dwo"))
        ladder = [["exports"], ["symbols"], [binary], [binary, parts[0]], [binary, *parts]]
        richness = [self.report(*files)["richness"] for files in ladder]
        self.assertEqual(richness, sorted(set(richness)))


if __name__ == "__main__":
    unittest.main()
