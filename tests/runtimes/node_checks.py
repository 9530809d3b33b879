"""Holds JavaScript frames against V8's own stack traces, for whichever Node.js self.node is."""

import json
import re
import subprocess

from runtime_case import PROGRAMS
from sampling import following, wait_for_batch
from stack_file import COMPLETE, NOT_LOADED, Native, Source, read_batches, stacks_of

SUBJECT = PROGRAMS / "subject.js"


def scripted(stack) -> tuple:
    return tuple((frame.function, frame.file, frame.line) for frame in stack.frames if isinstance(frame, Source) and frame.file)


def own_names(frames) -> tuple:
    """Node.js renames some of its own functions after they are compiled."""
    return tuple((name if file == str(SUBJECT) else None, file, line) for name, file, line in frames)


def is_subsequence(part, whole) -> bool:
    rest = iter(whole)
    return all(item in rest for item in part)


class NodeChecks:
    def run_paths(self, *flags, mode="paths"):
        """Returns the stacks whose tables were loaded, those of them in leaf(), and V8's traces."""
        stacks = [stack for stack in self.sample(self.node, *flags, SUBJECT, mode, 500) if stack.end != NOT_LOADED]
        in_leaf = [stack for stack in stacks if scripted(stack) and scripted(stack)[0][0] == "leaf"]
        return stacks, in_leaf, {own_names(trace) for trace in json.loads(self.result.stdout)}

    def check_exactly(self, *flags, is_compiled: bool):
        _, in_leaf, traces = self.run_paths(*flags)
        self.assert_share(in_leaf, lambda stack: stack.end == COMPLETE and own_names(scripted(stack)) in traces, 0.99, least=100)
        self.assertGreaterEqual(len({own_names(scripted(stack)) for stack in in_leaf}), len(traces) - 1)
        self.assert_share(in_leaf, lambda stack: isinstance(stack.frames[0], Source) or not is_compiled, 0.05)
        return in_leaf

    def test_interpreted(self):
        in_leaf = self.check_exactly("--jitless", is_compiled=False)
        self.assert_share(in_leaf, lambda stack: isinstance(stack.frames[0], Native), 0.99)
        names = lambda stack: [getattr(frame, "function", None) for frame in stack.frames]
        called_back = [stack for stack in in_leaf if {"toJSON", "throughNativeCode"} <= set(names(stack))]
        self.assert_share(called_back, lambda stack: names(stack).index("throughNativeCode") - names(stack).index("toJSON") > 5)

    def test_baseline(self):
        self.check_exactly("--always-sparkplug", "--no-opt", "--no-maglev", is_compiled=True)

    def test_optimized(self):
        self.check_exactly("--no-turbo-inlining", "--no-maglev-inlining", is_compiled=True)

    def test_with_no_flags_in_a_worker(self):
        """Inlined functions count as their callers."""
        stacks, _, traces = self.run_paths(mode="worker")
        self.assert_share(stacks, lambda stack: stack.end == COMPLETE and "'[j" not in str(stack.frames), 0.95, least=100)
        working = [stack for stack in stacks if {"everyPath", "afterWaiting"} & {name for name, _, _ in scripted(stack)[1:]}]
        self.assert_share(working, lambda stack: any(is_subsequence(own_names(scripted(stack)), trace) for trace in traces), 0.9, least=50)

    def test_a_thread_that_was_already_asleep(self):
        script = "function nap() { fs.writeSync(1, 'asleep\\n'); fs.readSync(0, Buffer.alloc(1)); } function rest() { nap(); } rest();"
        output = self.directory / "asleep"
        with subprocess.Popen([self.node, "-e", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as node:
            node.stdout.readline()
            with following(node.pid, "--off-cpu", "--branches", "off", "--interval", 1, "-o", output):
                wait_for_batch(output)
        waiting = [stack for stack in stacks_of(read_batches(output), "off-cpu") if stack.end == COMPLETE]
        self.assertIn(["readSync", "nap", "rest"], [[name for name, _, _ in scripted(stack)[:3]] for stack in waiting])

    def test_functions_that_are_moved_and_collected_keep_their_own_names(self):
        stacks = self.sample(self.node, "--expose-gc", "--compact-on-every-full-gc", SUBJECT, "churn", 600)
        numbers = lambda stack: re.findall(r"'(?:inner|outer)(\d+)'", str(stack.frames))
        self.assert_share([stack for stack in stacks if len(numbers(stack)) > 1], lambda stack: len(set(numbers(stack))) == 1, least=20)
