"""GCC reads our profile: its dumps show the counts that the paths through the binary had."""

import re
import unittest
from collections import Counter

from conversion import INTERPRETER, OWN_FUNCTIONS, PROGRAMS, ConversionTest
from downloads import gcc
from harness import run
from recordings import Walker, counts_text


class Gcc12Test(ConversionTest):
    release = "12"

    def annotated(self, profile, source, *flags):
        """Each function's block counts once GCC has read the profile."""
        dump = self.work / "dump"
        use = [f"-fauto-profile={profile}", "-fprofile-partial-training", f"-fdump-ipa-afdo={dump}"]
        run(gcc(self.release), "-O2", "-Werror", *use, *flags, "-c", source, "-o", self.work / "object.o")
        bodies = re.findall(r"^\S[^\n]*?(\w+) \([^\n]*\)\n\{\n(.*?)^\}", dump.read_text(), re.M | re.S)
        return {name: [int(count) for count in re.findall(r"<bb \d+> \[count: (\d+)\]", body)] for name, body in bodies}

    def check_counts(self, profiled_by):
        binary = self.build("interpreter", gcc(profiled_by), "-O2", "-g", INTERPRETER)
        walker = Walker(binary, f"({OWN_FUNCTIONS})(\\..*)?")
        traces = walker.traces(2000, entered=True)
        profile = self.convert(self.write("counts", counts_text(traces)), binary, f"gcc{self.release}")
        blocks = self.annotated(profile, INTERPRETER)

        # GCC 16 multiplies all counts by one factor.
        entries = Counter(target for trace in traces for _, target in trace)
        scale = blocks["add"][0] / entries[walker.entries["add"]]
        self.assertTrue(scale == 1 or self.release == "16", scale)
        self.assertAlmostEqual(blocks["forward"][0] / scale, entries[walker.entries["forward"]], delta=1)
        # The two arms of the `if` in mix_twice, which is inlined in a loop, and the loop itself.
        self.assertGreaterEqual(len({count for count in blocks["scramble"] if count}), 3, blocks["scramble"])

    def test_counts_reach_the_blocks(self):
        self.check_counts(self.release)

    def test_a_hot_indirect_call_becomes_direct(self):
        binary = self.build("interpreter", gcc(self.release), "-O2", "-g", INTERPRETER)
        walker = Walker(binary, f"({OWN_FUNCTIONS})(\\..*)?")
        pointer_calls = {
            address for address, (name, target, _) in walker.instructions.items() if name == "call" and not target
        }
        traces = []
        for trace in walker.traces(2000):
            at = next((i for i, (source, _) in enumerate(trace) if source in pointer_calls), None)
            traces.append(trace if at is None else [*trace[:at], (trace[at][0], walker.entries["forward"])])
        profile = self.convert(self.write("counts", counts_text(traces)), binary, f"gcc{self.release}")

        def compares_with_forward(profile):
            use = [f"-fauto-profile={profile}", "-fdump-tree-optimized=stdout"]
            dump = run(gcc(self.release), "-O2", *use, "-c", INTERPRETER, "-o", self.work / "object.o").stdout
            return bool(re.search(r"[=!]= forward\)", dump))

        self.assertTrue(compares_with_forward(profile))
        self.assertFalse(compares_with_forward(self.neutral(f"gcc{self.release}")))

    def test_the_neutral_file_makes_nothing_cold(self):
        use = [f"-fauto-profile={self.neutral(f'gcc{self.release}')}", "-fprofile-partial-training"]
        assembly = run(
            gcc(self.release), "-O2", "-Werror", "-ffunction-sections", *use, "-S", "-o", "-", INTERPRETER
        ).stdout
        self.assertIn(".text.scramble,", assembly)


class CxxTest(ConversionTest):
    def test_constructors_are_found_under_their_symbols(self):
        source = PROGRAMS / "shapes.cc"
        binary = self.build("shapes", "g++-12", "-O2", "-g", source)
        profile = self.convert(self.walk(binary), binary, "gcc12")
        use = [f"-fauto-profile={profile}", "-fdump-tree-optimized=stdout"]
        dump = run("g++-12", "-O2", *use, "-c", source, "-o", self.work / "object.o").stdout
        for symbol in "_ZN6SquareC2El", "_Z11median_area":
            self.assertRegex(
                re.search(rf"^;; Function .*\({symbol}.*?^\}}", dump, re.M | re.S)[0].split(";; Function")[-1],
                r"\[count: [1-9]",
            )

    def test_another_compilers_format_is_refused(self):
        binary = self.build("interpreter", "gcc-12", "-O2", "-g", INTERPRETER)
        self.assertIn("use the format gcc12", self.refusal(self.walk(binary), "--binary", binary, "--format=llvm"))


if __name__ == "__main__":
    unittest.main()
