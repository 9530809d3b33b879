"""BOLT and the linkers lay a program out as our files say."""

import re
import unittest
from collections import Counter

from conversion import FOR_PROFILING, INTERPRETER, OWN_FUNCTIONS, ConversionTest
from harness import run
from recordings import Walker, counts_text


class BoltTest(ConversionTest):
    def bolt(self, binary, *profile):
        """Returns what BOLT says, having checked that its output runs alike."""
        output = self.work / "bolted"
        passes = ["-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions", "-print-cfg"]
        said = run("llvm-bolt-19", binary, *profile, *passes, "-o", output)
        self.assertEqual(run(output).stdout, run(binary).stdout)
        return said.stdout + said.stderr

    def test_branch_records(self):
        for kind in "-pie", "-no-pie":
            binary = self.build("interpreter", "clang-19", "-O2", kind, "-Wl,--emit-relocs", INTERPRETER)
            walker = Walker(binary, OWN_FUNCTIONS)
            traces = walker.traces(2000)
            said = self.bolt(
                binary, "--pa", "-p", self.convert(self.write("counts", counts_text(traces)), binary, "bolt")
            )
            self.assertRegex(said, r"traces mismatching disassembled function contents: 0\b")
            entries = Counter(target for trace in traces for _, target in trace)
            for name in "step", "add":
                count = re.search(rf'Binary Function "{name}" after building cfg.*?Exec Count *: (\d+)', said, re.S)[1]
                self.assertEqual(int(count), entries[walker.entries[name]])
        self.assertIn(" 0 out of", self.bolt(binary, "--pa", "-p", self.neutral("bolt")))

    def test_timer_samples(self):
        binary = self.build("interpreter", "clang-19", "-O2", "-Wl,--emit-relocs", INTERPRETER)
        entries = Walker(binary).entries
        samples = self.write("perf.txt", "".join(f"{entries[name]:x}\n" for name in ("step", "local_sum", "local_sum")))
        self.assertIn(" 2 out of", self.bolt(binary, "-data", self.convert(samples, binary, "bolt-samples")))
        self.assertIn(" 0 out of", self.bolt(binary, "-data", self.neutral("bolt-samples")))
        self.assertIn("bolt-samples", self.refusal(samples, "--binary", binary, "--format=bolt"))


class OrderTest(ConversionTest):
    def link(self, linker, order, *objects):
        """The program's own functions, by address."""
        if linker == "mold":
            run("ld", "-r", "-T", order, *objects, "-o", self.work / "all.o")
            flags = [self.work / "all.o"]
        else:
            flags = [*objects, f"-Wl,--{'section' if linker == 'gold' else 'symbol'}-ordering-file={order}"]
        binary = self.build("ordered", "clang-19", f"-fuse-ld={linker}", *flags)
        return re.findall(rf" [tT] ({OWN_FUNCTIONS})$", run("nm", "-n", binary).stdout, re.M)

    def test_each_linker_puts_callees_after_their_callers(self):
        code = self.work / "interpreter.o"
        run("clang-19", *FOR_PROFILING, "-ffunction-sections", "-c", INTERPRETER, "-o", code)
        binary = self.build("interpreter", "clang-19", code)
        counts = self.walk(binary, "step|add|local_sum|forward|scramble")
        order = self.convert(counts, binary, "symbol-order").read_text().split()
        self.assertCountEqual(order, ["step", "add", "local_sum", "forward", "scramble"])
        self.assertEqual(order.index("local_sum"), order.index("add") + 1)
        self.assertEqual(order.index("scramble"), order.index("forward") + 1)
        self.assertEqual(order[0], "step")

        for linker, name in ("lld-19", "symbol-order"), ("gold", "section-order"), ("mold", "order-script"):
            with self.subTest(linker=linker):
                laid_out = self.link(linker, self.convert(counts, binary, name), code)
                start = laid_out.index(order[0])
                self.assertEqual(laid_out[start : start + 5], order)
                untouched = self.link(linker, self.neutral(name), code)
                self.assertLess(untouched.index("scramble"), untouched.index("forward"))

    def test_code_with_no_debug_info_is_ordered_alike(self):
        def order(*flags):
            binary = self.build("interpreter", "clang-19", *flags, INTERPRETER)
            return self.convert(self.walk(binary, "step|add|local_sum|forward|scramble"), binary, "symbol-order").read_text()

        self.assertEqual(order("-O2"), order(*FOR_PROFILING))


if __name__ == "__main__":
    unittest.main()
