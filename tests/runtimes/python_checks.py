"""What must hold of every Python. The oracle is the interpreter's own traceback."""

import json
import os
import shutil
from pathlib import Path

from harness import BUILD, SOURCE, run
from runtime_case import PROGRAMS, RuntimeCase
from stack_file import COMPLETE, NOT_LOADED, TOO_DEEP, Source, names, stacks_of

SUBJECT = PROGRAMS / "subject.py"


def traceback_of(stack) -> tuple:
    return tuple(frame[1:] for frame in stack.frames if isinstance(frame, Source))


class PythonCase(RuntimeCase):
    python = Path("/usr/bin/python3")

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        query = "import sys, sysconfig as s; print(sys.prefix, *map(s.get_config_var, ('INCLUDEPY', 'LIBDIR', 'LDVERSION')))"
        prefix, cls.headers, cls.libraries, cls.version = run(cls.python, "-c", query).stdout.split()
        cls.extension = cls.directory / "native.so"
        run("gcc", "-O2", "-shared", "-fPIC", "-I", cls.headers, PROGRAMS / "native.c", "-o", cls.extension)
        cls.env = os.environ | {"PYTHONPATH": str(cls.directory), "PYTHONHOME": prefix}

    def run_subject(self, *scenarios, python=None, options=()):
        stacks = self.sample(python or self.python, SUBJECT, *scenarios, options=options, env=self.env)
        self.tracebacks = {tuple(map(tuple, seen)) for line in self.result.stdout.splitlines() for seen in json.loads(line)}
        return stacks

    def inside(self, function, stacks):
        """Those that are in that function of the extension, once the tables were loaded."""
        return [s for s in stacks if s.end != NOT_LOADED and names(s, self.extension)[:1] == [function]]

    def is_interleaved(self, stack) -> bool:
        """The extension's call() is right inside each function that says so, and nowhere else."""
        order = []
        for frame in stack.frames:
            if isinstance(frame, Source):
                order.append(frame.function)
            elif names(stack._replace(frames=[frame]), self.extension) == ["call"]:
                order.append("C")
        return all((callee == "C") == caller.endswith("_via_c") for callee, caller in zip(order, order[1:]))

    def is_right(self, stack) -> bool:
        return traceback_of(stack) in self.tracebacks and self.is_interleaved(stack)

    def assert_right(self, stacks):
        """A few are not complete, since they were taken while the kernel was changing the process's mappings."""
        self.assert_share(stacks, lambda stack: stack.end == COMPLETE, 0.97)
        self.assert_share([stack for stack in stacks if stack.end == COMPLETE], self.is_right)


class Checks:
    """For a PythonCase."""

    def test_offsets_are_those_of_its_own_headers(self):
        folders = [self.headers, f"{self.headers}/internal", SOURCE / "sampler/runtimes", BUILD / "bpf/generated"]
        run("gcc", *(f"-I{folder}" for folder in folders), PROGRAMS / "layout.c", "-o", self.directory / "layout")
        self.assertRegex(run(self.directory / "layout").stdout, r"\A\d\d checked\n\Z")

    def test_lines_are_those_of_co_lines(self):
        cases = run(self.python, PROGRAMS / "line_tables.py").stdout
        self.assertRegex(run(BUILD / "tests/runtimes/check_lines", input=cases).stdout, r"\A\d{5,} checked\n\Z")

    def test_stacks_are_its_own_tracebacks(self):
        scenarios = "everything", 0.4, "forked", 0.1, "churn", 0.15, "ping_via_c", 0.2, "too_deep", 0.06, "subinterpreter", 0.01
        stacks = self.run_subject(*scenarios, options=("--off-cpu", "-e", "page-faults"))
        by_scenario = lambda name, event="cpu": [s for s in stacks_of(self.batches, event) if name in (f[0] for f in traceback_of(s))]
        usual = lambda some: [s for s in self.inside("work", some) if s.end != TOO_DEEP and s not in inner]
        inner = [s for event in ("cpu", "off-cpu", "page-faults") for s in self.inside("work", by_scenario("inner", event))]

        for event in "cpu", "off-cpu", "page-faults":
            with self.subTest(event):
                self.assert_right(usual(stacks_of(self.batches, event)))
        with self.subTest("every place is seen"):
            lost = self.inside("trackless", stacks)
            seen = {traceback_of(s) for s in usual(stacks_of(self.batches, "off-cpu")) + lost}
            self.assertEqual({t for t in self.tracebacks if len(t) < 512} - seen, set())
        with self.subTest("where the native stack is lost"):
            self.assert_share(lost, lambda s: s.end != COMPLETE and traceback_of(s) in self.tracebacks, 0.97, least=5)
        with self.subTest("code that takes the place of other code"):
            for function, name in ("odd", "odd_"), ("even", "even"):
                self.assert_share(self.inside(function, stacks), lambda s: traceback_of(s)[0] == (name, f"<{name}>", 2))
        with self.subTest("interrupted anywhere"):
            called = [s for s in by_scenario("ping_via_c") if "pong" in traceback_of(s)[0][0]]
            self.assert_share(called, lambda s: s.end == COMPLETE and self.is_interleaved(s), 0.97)
        with self.subTest("too deep"):
            cut = [s for s in self.inside("work", stacks) if s.end == TOO_DEEP]
            self.assert_share(cut, lambda s: [f[0] for f in traceback_of(s)[:3]] == ["leaf", "deep", "deep"], 0.9, least=5)
        with self.subTest("a subinterpreter"):
            self.assert_share(inner, lambda s: [f[0] for f in traceback_of(s)] == ["inner", "<module>", "subinterpreter", "<module>"], 0.97)

    def test_a_stripped_libpython(self):
        launcher, library = self.directory / "launcher", self.directory / f"libpython{self.version}.so.1.0"
        shutil.copy(Path(self.libraries, library.name), library)
        run("strip", library)
        run("gcc", "-DLAUNCHER", "-I", self.headers, PROGRAMS / "native.c", library, f"-Wl,-rpath,{self.directory}", "-o", launcher)
        stacks = self.inside("work", self.run_subject("everything", 0.25, python=launcher))
        self.assert_right(stacks)
        self.assertIn(str(library), {getattr(frame, "path", "") for stack in stacks for frame in stack.frames})
