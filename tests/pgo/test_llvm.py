"""LLVM profiles: the same numbers as llvm-profgen's from the same counts, and clang applies them."""

import re
import unittest

from conversion import FOR_PROFILING, INTERPRETER, PROGRAMS, ConversionTest, entry_counts, parse_llvm_text
from harness import run
from recordings import Walker, counts_text

FLOW_SENSITIVE = ["-mllvm", "-enable-fs-discriminator"]
PROBES = ["-fpseudo-probe-for-profiling"]
THIN_LTO = ["-flto=thin", "-fuse-ld=lld-19"]


class LlvmTest(ConversionTest):
    def check_against_profgen(self, binary, functions=r"[^@]*"):
        """Returns the binary profile and its numbers."""
        counts, theirs = self.walk(binary, functions), self.work / "profgen"
        source = ["--binary", binary, "--unsymbolized-profile", counts, "--use-offset=0"]
        run("llvm-profgen-19", *source, "-o", theirs)
        ours = self.convert(counts, binary, "llvm")

        def read(profile):
            return parse_llvm_text(run("llvm-profdata-19", "merge", "--sample", "--text", profile).stdout)

        def summary(profile):
            return run("llvm-profdata-19", "show", "--sample", "--detailed-summary", "--function=-", profile).stdout

        def flags(profile):
            sections = run("llvm-profdata-19", "show", "--sample", "--show-sec-info-only", profile).stdout
            return set(re.findall(r"uniq|fs-discriminator|probe", sections))

        expected = read(theirs)
        self.assertGreater(len(expected), 50)
        self.assertEqual(self.numbers(counts, binary), expected)
        self.assertEqual(read(ours), expected)
        self.assertEqual(summary(ours), summary(theirs))
        self.assertEqual(flags(ours), flags(theirs))
        return ours, expected

    def apply(self, compiler, profile, *arguments):
        """The IR that clang makes with the profile."""
        command = [compiler, "-O2", f"-fprofile-sample-use={profile}", "-Werror", "-S", "-emit-llvm", "-o", "-"]
        return run(*command, *arguments).stdout

    def check_c(self, *flags, compiler="clang-19"):
        binary = self.build("interpreter", compiler, *FOR_PROFILING, *flags, INTERPRETER)
        profile, numbers = self.check_against_profgen(binary)
        ir = self.apply(compiler, profile, *FOR_PROFILING, *flags, INTERPRETER)
        self.assertIn("branch_weights", ir)
        self.assertGreater(numbers["step", "head"], 100)
        # With probes, clang smooths the counts until they obey the flow of control.
        slack = numbers["step", "total"] / 4 if PROBES[0] in flags else 0
        self.assertAlmostEqual(entry_counts(ir)["step"], numbers["step", "head"] + 1, delta=slack)
        return numbers, entry_counts(ir)


class Clang19Test(LlvmTest):
    def test_c(self):
        numbers, _ = self.check_c()
        self.assertTrue(any(len(key) > 3 for key in numbers), "nested inlining")
        self.assertTrue(any(re.fullmatch(r"\d+\.\d+:", key[-1]) for key in numbers), "discriminators")

    def test_cxx(self):
        source = PROGRAMS / "shapes.cc"
        profile, numbers = self.check_against_profgen(self.build("shapes", "clang++-19", *FOR_PROFILING, source))
        counts = entry_counts(self.apply("clang++-19", profile, source))
        name = next(name for name in counts if "median_area" in name)
        self.assertEqual(counts[name], numbers[name, "head"] + 1)

    def test_plain_debug_info_without_pie(self):
        self.check_against_profgen(self.build("plain", "clang-19", "-O2", "-g", "-no-pie", INTERPRETER))

    def test_unique_names(self):
        numbers, counts = self.check_c("-funique-internal-linkage-names")
        name = next(name for name in counts if "local_sum" in name)
        self.assertIn(".__uniq.", name)
        self.assertEqual(counts[name], numbers[name, "head"] + 1)

    def test_flow_sensitive_discriminators(self):
        numbers, _ = self.check_c(*FLOW_SENSITIVE)
        self.assertTrue(any(int(match[1]) > 255 for key in numbers if (match := re.fullmatch(r"\d+\.(\d+):", key[-1]))))

    def test_pseudo_probes(self):
        numbers, _ = self.check_c(*PROBES)
        self.assertIn(("step", "!CFGChecksum:"), numbers)

    def test_pseudo_probes_with_flow_sensitive_discriminators(self):
        self.check_c(*PROBES, *FLOW_SENSITIVE)

    def test_merged_indirect_calls_each_get_their_targets(self):
        source = PROGRAMS / "twin_calls.c"
        binary = self.build("twins", "clang-19", *FOR_PROFILING, *PROBES, source)
        (call,) = re.findall(r"(\w+):.*\tcall ", run("objdump", "--disassemble=search", binary).stdout)
        walker = Walker(binary, "main|search|compare")
        wanted = int(call, 16), walker.entries["compare"]
        traces = [trace for trace in walker.traces(2000) if all(branch == wanted for branch in trace if branch[0] == wanted[0])]
        counts = self.write("twins.counts", counts_text(traces))
        calls = [count for key, count in self.numbers(counts, binary).items() if key[::2] == ("search", "compare")]
        self.assertEqual(len(calls), 2)
        self.assertEqual(sum(calls), sum(trace.count(wanted) for trace in traces))

        use = f"-fprofile-sample-use={self.convert(counts, binary, 'llvm')}"
        said = run("clang-19", *FOR_PROFILING, *PROBES, use, "-Rpass=pgo-icall-prom", "-S", "-o", "-", source).stderr
        promoted = {int(line) for line in re.findall(r":(\d+):\d+: remark: Promote indirect call to compare", said)}
        self.assertEqual(promoted, {n for n, line in enumerate(source.read_text().splitlines(), 1) if "= order(" in line})

    def build_split(self, *flags):
        first = self.build("first", "clang-19", *FOR_PROFILING, *flags, INTERPRETER)
        use = f"-fprofile-sample-use={self.convert(self.walk(first), first, 'llvm')}"
        split = ["-fsplit-machine-functions", "-mllvm", "-mfs-psi-cutoff=0", "-mllvm", "-mfs-count-threshold=300"]
        second = self.build("second", "clang-19", *FOR_PROFILING, *flags, use, *split, INTERPRETER)
        self.assertIn(".cold", run("nm", second).stdout)
        return second

    def test_functions_split_by_an_earlier_profile(self):
        self.check_against_profgen(self.build_split())

    def test_misplaced_probes_of_split_functions_are_refused(self):
        binary = self.build_split(*PROBES)
        self.assertIn("without -fsplit-machine-functions", self.refusal(self.walk(binary), "--binary", binary))

    def test_thin_lto(self):
        library = self.write("library.c", INTERPRETER.read_text().replace("OUTLINED unsigned add", "unsigned add"))
        caller = self.write("caller.c", "unsigned add(unsigned);\nunsigned twice(unsigned n) { return add(add(n)); }\n")
        for flags in [], PROBES:
            command = ["clang-19", *FOR_PROFILING, *THIN_LTO, *flags, "-rdynamic", library, caller]
            binary = self.build("thin", *command)
            self.assertIn(".llvm.", run("nm", binary).stdout)
            profile, numbers = self.check_against_profgen(binary)
            self.assertFalse([key for key in numbers if ".llvm." in str(key)])
            run(*command[:-2], f"-fprofile-sample-use={profile}", "-c", library, caller, cwd=self.work)
            link = [*command[:-2], f"-fprofile-sample-use={profile}", "-Wl,--save-temps", "library.o", "caller.o"]
            run(*link, cwd=self.work)
            ir = run("llvm-dis-19", "-o", "-", self.work / "library.o.5.precodegen.bc").stdout
            self.assertGreater(entry_counts(ir)["step"], 100)

    def test_huge_counts_keep_their_ratios(self):
        binary = self.build("huge", "clang-19", *FOR_PROFILING, INTERPRETER)
        small = self.numbers(self.walk(binary), binary)
        huge = self.numbers(self.walk(binary, scale=10**11), binary)
        factor = huge["step", "head"] / small["step", "head"]
        for key, count in small.items():
            self.assertAlmostEqual(huge[key], count * factor, delta=count * factor / 1000, msg=key)
        self.assertIn(max(count for key, count in huge.items() if key[-1] != "total").bit_length(), (30, 31))

    def test_neutral_files_change_no_code(self):
        def code(*flags):
            text = run("clang-19", "-O2", "-Werror", *flags, "-S", "-o", "-", INTERPRETER).stdout
            return [line.split()[0] for line in text.splitlines() if re.match(r"\t[a-z]", line)]

        for name in "llvm", "llvm-text":
            self.assertEqual(code(f"-fprofile-sample-use={self.neutral(name)}"), code())

    def test_poor_debug_info_is_refused_with_the_flag_to_add(self):
        for flags, remedy in ([], "-g"), (["-gline-tables-only"], "-fdebug-info-for-profiling"):
            binary = self.build("poor", "clang-19", "-O2", *flags, INTERPRETER)
            self.assertIn(remedy, self.refusal(self.walk(binary), "--binary", binary))


if __name__ == "__main__":
    unittest.main()
