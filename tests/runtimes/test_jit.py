"""Perf maps and jitdumps. Each program runs as pid 1 of a container with a /tmp of its own."""

import shutil
import unittest
from collections import Counter

from harness import run
from runtime_case import PROGRAMS, RuntimeCase
from stack_file import COMPLETE, Source, names, total

# What the generated code calls.
CALLEES = ("first", "second", "second_moved", "third")


class Jit(RuntimeCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = cls.directory / "jit"
        run("gcc", "-O2", PROGRAMS / "jit.c", "-o", cls.program)

    def contained(self, script: str, **options):
        container = ["unshare", "--pid", "--fork", "--mount", "sh", "-ec", f"mount -t tmpfs none /tmp; {script}"]
        return self.sample(*container, cwd=self.directory, **options)

    def pairs(self, script: str) -> Counter:
        """Samples by the native function that was running, and the name of the generated one that called it."""
        pairs = Counter()
        for stack in self.contained(script):
            own = names(stack, self.program)
            if stack.end == COMPLETE and own[1:] == ["run", "main", "_start"] and own[0] in CALLEES:
                pairs[own[0], getattr(stack.frames[1], "function", stack.frames[1])] += stack.samples
        return pairs

    def test_a_jitdump_with_code_that_is_replaced_and_moved(self):
        self.assertEqual(set(self.pairs("exec ./jit dump")), {("first", "first"), ("second", "second"), ("second_moved", "second"), ("third", "third")})

    def test_a_perf_map_with_code_that_is_replaced(self):
        """Samples that it cannot place before or after the change have no name."""
        pairs = set(self.pairs("exec ./jit map"))
        self.assertLessEqual({("first", "first")}, pairs)
        self.assertLessEqual(pairs, {("first", "first"), ("first", "[jit]"), ("second", "second"), ("second", "[jit]")})

    def test_a_perf_map_that_comes_late_is_found_in_well_under_a_second(self):
        self.assertIn(("first", "first"), self.pairs("exec ./jit late"))

    def test_only_its_own_fresh_file_is_read(self):
        write, own = "printf '0x70000000 0x10 listed name\\r\\n' >", "/tmp/perf-1.map"
        for script, expected in {
            f"{write} {own}": "listed name",
            f"{write} /tmp/other; ln -s other {own}": "[jit]",
            f"{write} /tmp/other; ln /tmp/other {own}": "[jit]",
            f"{write} {own}; chown 12345 {own}": "[jit]",
            f"{write} {own}; touch -d yesterday {own}": "[jit]",
            f"mkfifo {own}": "[jit]",
        }.items():
            with self.subTest(script):
                self.assertEqual(set(self.pairs(f"{script}; exec ./jit silent")), {("first", expected)})

    @unittest.skipUnless(shutil.which("node"), "there is no Node.js on the path")
    def test_the_perf_map_of_node(self):
        script = "function spin() { for (let i = 0, s = 0; i < 1e6; i++) s = (s * 31 + i) % 1009 } while (process.cpuUsage().user < 1e6) spin()"
        stacks = self.contained(f"exec node --perf-basic-prof --no-turbo-inlining -e '{script}'", options=["--runtimes", "perf-map"])
        spinning = [stack for stack in stacks if stack.frames and isinstance(stack.frames[0], Source) and "spin" in stack.frames[0].function]
        self.assertGreater(total(spinning), 0.3 * total(stacks))
        self.assert_share(spinning, lambda stack: stack.frames[0].runtime == "jit")


unittest.main()
