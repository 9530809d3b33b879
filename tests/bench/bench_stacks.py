"""A day's stacks, fetched beside `go tool pprof` merging the same samples.

Takes the number of batches; 960 by default."""

import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from batches import SAMPLE_NS, build_id_of
from bench_server import HOUR, libc, peak_megabytes
from harness import ANNEAL
from measure import Cost, cost_of, interleave, median, print_table, progress
from server import Server
from stack_batches import Native, encode_stacks, stack_batch

DISTINCT_STACKS, STACKS_IN_A_BATCH, KINDS_OF_BATCH, HOSTS = 30_000, 500, 100, 100


def make_windows(frames: list[Native]) -> list[bytes]:
    """Stacks that branch off one another as a program's do, a few of them hot and most of them rare."""
    chance = random.Random(7)
    stacks = [tuple(frames[:12])]
    while len(stacks) < DISTINCT_STACKS:
        earlier = chance.choice(stacks)
        stacks.append(earlier[: max(3, len(earlier) - chance.randint(1, 4))] + tuple(chance.choices(frames, k=chance.randint(1, 6))))
    heat = [1 / (rank + 100) for rank in range(len(stacks))]
    windows = ({stack: SAMPLE_NS * chance.randint(1, 9) for stack in chance.choices(stacks, heat, k=STACKS_IN_A_BATCH)} for _ in range(KINDS_OF_BATCH))
    return [encode_stacks({"cpu": window}) for window in windows]


def load(server: Server, batches: int, directory: Path) -> list[Path]:
    """Returns, for each batch, a pprof file with the same samples."""
    debug, addresses = libc()
    server.anneal("register", "libc", debug)
    build_id, now = build_id_of(debug), time.time()
    windows = make_windows([Native(build_id, int(word, 16), "libc.so.6") for word in addresses(10_000).split()])
    for kind, window in enumerate(windows):
        server.send(stack_batch(window, service=f"kind{kind}"))
        (directory / f"{kind}.pprof").write_bytes(server.request("GET", f"/v1/stacks?service=kind{kind}&format=pprof").data)

    def send(number: int) -> None:
        at = now - 24 * HOUR * number / batches
        server.send(stack_batch(windows[number % len(windows)], service="search", host=f"host{number % HOSTS}", at=at))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(send, range(batches)))
    server.roll_up(600)
    return [directory / f"{number % len(windows)}.pprof" for number in range(batches)]


def main(arguments: list[str]) -> None:
    batches = int(arguments[0]) if arguments else 960
    with Server() as server, tempfile.TemporaryDirectory() as scratch:
        progress(f"sending {batches:,} batches")
        files = load(server, batches, Path(scratch))

        def fetch(format: str) -> Cost:
            return cost_of(ANNEAL, "stacks", "--service", "search", "--format", format, env=server.env)

        jobs = {format: lambda format=format: fetch(format) for format in ("pprof", "svg", "folded")}
        walls = {name: median(costs).wall for name, costs in interleave(jobs, 3).items()}
        peer = cost_of("go", "tool", "pprof", "-proto", "-symbolize=none", *files, env=server.env | {"HOME": scratch}).wall
        rows = [(f"`anneal stacks`, {name}", f"{wall:.2f} s", f"{peer / wall:.0f}x") for name, wall in walls.items()]
        print_table([f"{batches:,} batches", "Time", "Against pprof"], [("`go tool pprof -proto`", f"{peer:.1f} s", ""), *rows])
        print(f"The server's peak memory: {peak_megabytes(server):.0f} MB")
