"""What must hold of every Go. The oracle is runtime.Callers, and the program is stripped."""

import json
import os
from pathlib import Path

from harness import ANNEAL, CACHE, run
from runtime_case import PROGRAMS
from stack_file import COMPLETE, NOT_LOADED, Native


def symbolize(binary, addresses) -> dict:
    """Each address's calls as FUNCTION:LINE, innermost first."""
    text = run(ANNEAL, "symbolize", "--binary", binary, input="".join(f"{address:#x}\n" for address in addresses)).stdout
    answers = (answer.splitlines() for answer in text.strip().split("\n\n"))
    return {at: [f"{name}:{place.split(':')[-2]}" for name, place in zip(lines[::2], lines[1::2])] for at, lines in zip(addresses, answers)}


def function_of(place: str) -> str:
    return place.rpartition(":")[0]


class GoChecks:
    """For a RuntimeCase."""

    go = Path("go")

    def build(self, *flags):
        self.program, self.library = self.directory / "goroutines", self.directory / "libhelper.so"
        run("gcc", "-O2", "-shared", "-fPIC", PROGRAMS / "goroutines/helper.c", "-o", self.library)
        linking = f"-L{self.directory} -lhelper -Wl,-rpath,{self.directory} -Wl,--allow-shlib-undefined"
        env = os.environ | {"CGO_ENABLED": "1", "CC": "gcc", "CGO_LDFLAGS": linking, "GOCACHE": str(CACHE / "go-build")}
        run(self.go, "build", "-ldflags=-s -w", *flags, "-o", self.program, PROGRAMS / "goroutines/main.go", env=env)

    def named_stacks(self, *options):
        """With each frame of the program and its library as its calls, and the others left out."""
        stacks = [stack for stack in self.sample(self.program, options=options, env=os.environ | {"GOMAXPROCS": "2"}) if stack.end != NOT_LOADED]
        frames = {frame for stack in stacks for frame in stack.frames if isinstance(frame, Native)}
        calls = {str(file): symbolize(file, [f.address for f in frames if f.path == str(file)]) for file in (self.program, self.library)}
        named = lambda frame: calls.get(frame.path, {}).get(frame.address, []) if isinstance(frame, Native) else []
        return [stack._replace(frames=[call for frame in stack.frames for call in named(frame)]) for stack in stacks]

    def check_stacks(self):
        stacks = self.named_stacks()
        # Go shows a stand-in for the C frames between a callback and its goroutine.
        oracle = [[p for p in json.loads(line) if "systemstack_switch" not in p] for line in self.result.stdout.splitlines()]
        shown = {function_of(place) for places in oracle for place in places}
        functions = lambda stack: [function_of(place) for place in stack.frames]

        def is_right(stack):
            """Go leaves out the wrappers that its compiler makes, which are all on line 1."""
            places = [place for place in stack.frames if function_of(place) in shown and not place.endswith(":1")]
            first = next(n for n, place in enumerate(places) if function_of(place) in ("main.leaf", "main.intoC"))
            return stack.end == COMPLETE and places[first:] in oracle

        def has_in_order(*wanted):
            return lambda stack: stack.end == COMPLETE and [f for f in functions(stack) if f in wanted] == list(wanted)

        burning = [s for s in stacks if functions(s)[:1] == ["main.burn"]]
        in_c = [s for s in stacks if functions(s)[:1] == ["burn_in_c"]]
        with self.subTest("inlined"):
            self.assert_share(burning, is_right)
            self.assert_share(burning, has_in_order("main.leaf", "main.inner", "main.outer", "main.inlined"))
        with self.subTest("in C"):
            self.assert_share(in_c, is_right)
            self.assert_share(in_c, has_in_order("runtime.asmcgocall", "runtime.cgocall", "main.intoC"))
        with self.subTest("called back"):
            wanted = "main.calledBack", "runtime.cgocallback", "call_back", "runtime.asmcgocall", "runtime.cgocall", "main.throughC"
            self.assert_share([s for s in burning if "main.calledBack" in functions(s)], has_in_order(*wanted))
        with self.subTest("on the system stack"):
            switched = [s for s in stacks if "runtime.callers.func1" in functions(s)]
            self.assert_share(switched, has_in_order("runtime.systemstack", "runtime.callers", "runtime.Callers"))
        with self.subTest("while the stack grows"):
            copying = [s for s in stacks if "runtime.copystack" in functions(s) and "runtime.newstack" in functions(s)]
            self.assert_share(copying, has_in_order("runtime.morestack", "runtime.goexit"), 0.9, least=5)
        with self.subTest("anywhere"):
            self.assert_share(stacks, lambda stack: stack.end == COMPLETE, 0.98)

    def test_stacks_are_those_of_runtime_callers(self):
        self.build()
        self.check_stacks()
