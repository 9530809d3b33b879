"""Profiles of real binaries: across rebuilds and edits, and from timer samples mixed with branch records."""

import json
import re
import unittest

from conversion import FOR_PROFILING, INTERPRETER, OWN_FUNCTIONS, ConversionTest, parse_llvm_text
from harness import BUILD, run
from recordings import PerfEvent, Process, Walker

EDITS = [
    ("unsigned turn)\n{\n", "unsigned turn)\n{\n    if (!turn)\n        table[0] = 0;\n"),
    ("#include", "\n\n#include"),
]


class BuildsTest(ConversionTest):
    def record(self, binary, traces, name="data"):
        """Every sample stands for a millisecond. A trace of one branch has no range, so it is a timer sample."""
        event, process = PerfEvent(), Process(binary, bias=0x7F0000000000)
        samples = b"".join(event.sample(process, trace, 2) for trace in traces)
        return self.write(f"{binary.name}.{name}", event.file(event.mapping(process, 1) + samples))

    def sampled(self, name, source, *flags, compiler="clang-19"):
        binary = self.build(name, compiler, *(FOR_PROFILING if "clang" in compiler else ["-O2", "-g"]), *flags, source)
        return self.record(binary, Walker(binary, f"({OWN_FUNCTIONS}|mix|mix_twice)(\\..*)?").traces(1000)), binary

    def compare(self, old, new, *merged):
        return json.loads(run(BUILD / "tests/pgo/compare_builds", *old, *new, *merged).stdout)

    def edited_source(self):
        text = INTERPRETER.read_text()
        for old, new in EDITS:
            text = text.replace(old, new, 1)
        return self.write("edited.c", text)

    def test_other_optimization_is_no_change_of_source(self):
        for compiler in "clang-19", "gcc-12":
            old = self.sampled("old", INTERPRETER, compiler=compiler)
            report = self.compare(old, self.sampled("new", INTERPRETER, "-O1", "-fno-inline", compiler=compiler))
            self.assertEqual(report["rewritten"], {})
            self.assertAlmostEqual(report["match"], 1)

    def test_an_edit_is_found_in_the_one_function_that_it_touched(self):
        for compiler in "clang-19", "gcc-12":
            old = self.sampled("old", INTERPRETER, compiler=compiler)
            new = self.sampled("new", self.edited_source(), compiler=compiler)
            report = self.compare(old, new)
            self.assertEqual(list(report["rewritten"]), ["step"])
            self.assertAlmostEqual(report["match"], 1 - report["rewritten"]["step"])

    def test_the_newer_build_shapes_an_edited_function(self):
        old, new = self.sampled("old", INTERPRETER), self.sampled("new", self.edited_source())
        self.compare(old, new, self.work / "merged")
        merged = parse_llvm_text((self.work / "merged").read_text())
        in_step = [
            {key for key in numbers if key[0] == "step" and len(key) == 2} for numbers in (merged, self.numbers(*new))
        ]
        self.assertEqual(*in_step)

    def test_counts_follow_their_lines_into_newer_source(self):
        """Blank lines change no code, so the same paths through the new build give the right answer."""
        text = (
            INTERPRETER.read_text()
            .replace("    switch", "\n\n\n    switch")
            .replace("    return mix_tw", "\n    return mix_tw")
        )
        (old_data, old), (new_data, new) = self.sampled("old", INTERPRETER), self.sampled(
            "new", self.write("spaced.c", text)
        )

        def in_step(numbers):
            return {
                key: count for key, count in numbers.items() if key[0] == "step" and not re.match(r"6\d{4}", key[-1])
            }

        self.assertNotEqual(in_step(self.numbers(old_data, old)), in_step(self.numbers(new_data, new)))
        self.assertEqual(in_step(self.numbers(old_data, old, "--fit-to", new)), in_step(self.numbers(new_data, new)))
        rebuilt = self.build("rebuilt", "clang-19", *FOR_PROFILING, "-O1", "-fno-inline", INTERPRETER)
        self.assertEqual(self.numbers(old_data, old, "--fit-to", rebuilt), self.numbers(old_data, old))

    def test_timer_samples_scale_the_shape_that_branch_records_give(self):
        binary = self.build("mixed", "clang-19", *FOR_PROFILING, INTERPRETER)
        walker = Walker(binary, "scramble")
        traces, entries = walker.traces(100), Walker(binary).entries
        seen, unseen = [(1, traces[0][0][1])], [(1, entries["local_sum"] + 4)]
        alone = self.numbers(self.record(binary, traces), binary)
        mixed = self.numbers(self.record(binary, traces + [seen] * 300 + [unseen] * 200), binary)
        for key, count in alone.items():
            if re.fullmatch(r"[\d.]+:", key[-1]):
                self.assertAlmostEqual(mixed[key], 4 * count, delta=1, msg=key)
        self.assertAlmostEqual(mixed["local_sum", "total"] / mixed["scramble", "total"], 200 / 400, delta=0.01)
        self.assertGreater(mixed["local_sum", "head"], 0)


if __name__ == "__main__":
    unittest.main()
