"""The web pages' first view, and drawing and zooming large flame graphs, in headless Chromium with no GPU.

Takes the numbers of nodes; 100,000 by default. It needs root, since the first view is of sampled data."""

import json
import random
import statistics
import sys
from pathlib import Path

from harness import SOURCE
from measure import print_table, progress
from stack_batches import stack_batch

sys.path.append(str(SOURCE / "tests/web"))
from scene import run_script, scene  # noqa: E402

ROUNDS, NAMES, DEEPEST, STACKS_IN_A_BATCH = 5, 20_000, 80, 5000
VIEWS = [
    ["First view: the overview", "/", "table[aria-label=binaries]"],
    ["First view: a binary", "/binary?name=shop", "table[aria-label=gains]"],
    ["First view: a sampled flame graph", "/flame?service=shop", ".graph canvas[width]"],
    ["First view: the hosts", "/hosts", "table[aria-label=hosts]"],
]


def make_stacks(nodes: int) -> dict:
    """Stacks that branch off one another, with that many distinct call paths, and names as long as C++ has them."""
    chance = random.Random(7)
    names = [f"service::module{i % 97}::Component{i % 1009}::handle_request_{i}(std::vector<int> const&)" for i in range(NAMES)]
    stacks, paths = [("main",)], {("main",)}
    while len(paths) < nodes:
        earlier = chance.choice(stacks)
        stack = earlier[: max(1, min(DEEPEST, len(earlier) - chance.randint(0, 4)))]
        for name in chance.choices(names, k=chance.randint(1, 9)):
            stack += (name,)
            paths.add(stack)
        stacks.append(stack)
    return {stack: 10**7 * (1 + 5000 // (rank + 50)) for rank, stack in enumerate(stacks)}


def main(arguments: list[str]) -> None:
    sizes = [int(argument) for argument in arguments] or [100_000]
    with scene() as server:
        for nodes in sizes:
            progress(f"sending {nodes:,} call paths")
            stacks = sorted(make_stacks(nodes).items())
            for first in range(0, len(stacks), STACKS_IN_A_BATCH):
                server.send(stack_batch({"cpu": dict(stacks[first : first + STACKS_IN_A_BATCH])}, service=f"nodes{nodes}"))
        result = run_script(server, Path(__file__).with_name("web_timings.mjs"), views=VIEWS, sizes=sizes, rounds=ROUNDS)
    if result.returncode:
        raise RuntimeError(result.stderr)
    rows = [(what, f"{statistics.median(times):.0f} ms", f"{max(times):.0f} ms") for what, times in json.loads(result.stdout).items()]
    print_table(["Until it is on the screen", "Median", "Slowest"], rows)
