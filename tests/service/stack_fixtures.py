"""A test case that sends a server exactly known stacks."""

import functools
import re

from fixtures import Build, ServerTest
from harness import run
from stack_batches import Native, read_folded, stack_batch

HOSTILE = "</text><script>document.title='run'</script>&amp;]]>;\"\n\x1b[2J\uffff x"


@functools.cache
def _address_in_mix(function: str) -> int:
    """An address of the function at which llvm-symbolizer finds mix() inlined."""
    build = Build()
    start, size = build.symbols[function]
    answers = run("llvm-symbolizer-19", "-a", "-e", build.path, *map(hex, range(start, start + size))).stdout
    return int(re.search(r"^(0x\w+)\nmix\n.*:[1-9]\d*:\d+\n", answers, re.M)[1], 16)


def frame(build: Build, function: str) -> Native:
    return Native(build.id, build.symbols[function][0])


def frame_in_mix(build: Build, function: str) -> Native:
    return Native(build.id, _address_in_mix(function))


class StacksTest(ServerTest):
    """A test's stacks belong to a service with its name."""

    def send(self, stacks: dict, event="cpu", **details):
        self.server.send(stack_batch({event: stacks}, **{"service": self.name} | details))

    def stacks(self, *options, **run_options):
        return self.server.anneal("stacks", "--service", self.name, *options, **run_options)

    def folded(self, *options, **run_options) -> dict:
        return read_folded(self.stacks(*options, **run_options).stdout)
