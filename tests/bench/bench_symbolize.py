"""Symbolization and indexing beside llvm-symbolizer, llvm-gsymutil and addr2line.

Arguments choose among the files: libc, libstdc++ and vmlinux, or the path of any other with debug info.
"""

import os
import random
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from downloads import debian_kernel, debian_package
from harness import ANNEAL, run
from measure import Cost, cost_of, interleave, median, print_table, progress

ADDRESSES = 200_000
ROUNDS = 5
# addr2line can take many minutes on a kernel. A run that is cut off shows as "over".
ADDR2LINE_PATIENCE_S = 10


def largest(files: list[Path]) -> Path:
    return max(files, key=lambda path: path.stat().st_size)


FILES: dict[str, Callable[[], Path]] = {
    "libc": lambda: largest(list(debian_package("libc6-dbg").rglob("*.debug"))),
    "libstdc++": lambda: largest(list(debian_package("libstdc++6-12-dbg").rglob("libstdc++.so.6.0.*[0-9]"))),
    "vmlinux": lambda: next(debian_kernel().glob("usr/lib/debug/boot/vmlinux-*")),
}


def random_addresses(path: Path) -> list[str]:
    found = re.search(r"\] \.text +\S+ +(\w+) \w+ (\w+)", run("readelf", "-SW", path, check=False).stdout)
    start, size, chance = int(found[1], 16), int(found[2], 16), random.Random(1)
    return [hex(start + chance.randrange(size)) for _ in range(ADDRESSES)]


class Trial:
    """The jobs for one file, in a directory of their own."""

    def __init__(self, path: Path, directory: Path) -> None:
        self.path, self.directory = path, directory
        self.gsym, self.requests, self.gsym_requests = directory / "gsym", directory / "requests", directory / "pairs"
        self.addresses = random_addresses(path)
        self.requests.write_text("".join(f"{address}\n" for address in self.addresses))
        self.gsym_requests.write_text("".join(f"{address} gsym\n" for address in self.addresses))
        self.ours = [ANNEAL, "symbolize", "--binary", path]
        self.llvm = ["llvm-symbolizer-19", "--obj", path]

    def options(self, cache: str) -> dict[str, object]:
        settings = {"XDG_CACHE_HOME": str(self.directory / cache), "DEBUGINFOD_URLS": ""}
        return {"cwd": self.directory, "env": os.environ | settings}

    def time(self, *command: object, requests: Path = Path(os.devnull), cache: str = "warm") -> Cost:
        shutil.rmtree(self.directory / "cold", ignore_errors=True)
        with open(requests) as lines:
            return cost_of(*command, stdin=lines, **self.options(cache))

    def convert(self) -> Cost:
        return self.time("llvm-gsymutil-19", "--convert", self.path, "-o", self.gsym, "--quiet")

    def addr2line(self) -> Cost | None:
        try:
            return self.time(
                "timeout", ADDR2LINE_PATIENCE_S, "addr2line", "-fiC", "-e", self.path, requests=self.requests
            )
        except RuntimeError as failure:
            if "exited with 124" not in str(failure):
                raise
            return None

    def agreement(self) -> float:
        """The share of answers that are llvm-symbolizer's, names left mangled. This also fills the cache."""
        answers = []
        for command in (self.ours, self.llvm):
            with open(self.requests) as lines:
                output = run(*command, "--no-demangle", stdin=lines, stderr=subprocess.DEVNULL, **self.options("warm"))
            answers.append(output.stdout.split("\n\n")[:-1])
        return sum(ours == theirs for ours, theirs in zip(*answers, strict=True)) / ADDRESSES

    def measure(self) -> dict[str, Cost]:
        self.convert()
        jobs = {
            "cached": lambda: self.time(*self.ours, requests=self.requests),
            "first": lambda: self.time(*self.ours, requests=self.requests, cache="cold"),
            "build": lambda: self.time(*self.ours, cache="cold"),
            "llvm-symbolizer": lambda: self.time(*self.llvm, requests=self.requests),
            "llvm-gsymutil": lambda: self.time(
                "llvm-gsymutil-19", "--addresses-from-stdin", requests=self.gsym_requests
            ),
            "convert": self.convert,
        }
        if self.addr2line():
            jobs["addr2line"] = lambda: self.addr2line() or Cost(ADDR2LINE_PATIENCE_S, 0, 0)
        single = {"single": lambda: self.time(*self.ours, self.addresses[0])}
        return {name: median(costs) for name, costs in (interleave(jobs, ROUNDS) | interleave(single, 51)).items()}


def ms(cost: Cost) -> str:
    return f"{cost.wall * 1000:,.{1 if cost.wall < 0.01 else 0}f} ms"


def mb(size: float) -> str:
    return f"{size / 1e6:,.{2 if size < 1e7 else 0}f} MB"


def judged(text: str, met: bool) -> str:
    return text if met else f"{text} MISSED"


def column(path: Path) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as directory:
        trial = Trial(path, Path(directory))
        agreement, cost = trial.agreement(), trial.measure()
        index_size = next(Path(directory, "warm/anneal/indexes").iterdir()).stat().st_size
        gsym_size = trial.gsym.stat().st_size
    fastest = min(cost[peer].wall for peer in ("llvm-symbolizer", "llvm-gsymutil", "addr2line") if peer in cost)
    cached, first = fastest / cost["cached"].wall, cost["llvm-symbolizer"].wall / cost["first"].wall
    build, memory = cost["convert"].wall / cost["build"].wall, cost["build"].peak_bytes / cost["convert"].peak_bytes
    return {
        "File size": mb(path.stat().st_size),
        "Answers equal to llvm-symbolizer's": f"{agreement:.3%}",
        "llvm-symbolizer": ms(cost["llvm-symbolizer"]),
        "llvm-gsymutil, converted": ms(cost["llvm-gsymutil"]),
        "addr2line": ms(cost["addr2line"]) if "addr2line" in cost else f"over {ADDR2LINE_PATIENCE_S} s",
        "Anneal, index cached": ms(cost["cached"]),
        "... against the fastest peer (target 10x)": judged(f"{cached:.1f}x", cached >= 10),
        "Anneal, one address (target 5 ms)": judged(ms(cost["single"]), cost["single"].wall < 0.005),
        "Anneal, first contact": ms(cost["first"]),
        "... against llvm-symbolizer (target 2x)": judged(f"{first:.1f}x", first >= 2),
        "llvm-gsymutil --convert": f"{ms(cost['convert'])}, {mb(cost['convert'].peak_bytes)}",
        "Anneal's index build": f"{ms(cost['build'])}, {mb(cost['build'].peak_bytes)}",
        "... speed (target over 1x)": judged(f"{build:.1f}x", build > 1),
        "... peak memory (target 0.5)": judged(f"{memory:.2f}", memory <= 0.5),
        "Index size, and GSYM's": f"{mb(index_size)}, {mb(gsym_size)}",
        "... ratio (target 1.5)": judged(f"{index_size / gsym_size:.2f}", index_size <= 1.5 * gsym_size),
    }


def main(arguments: list[str]) -> None:
    columns = {}
    for name in arguments or FILES:
        progress(f"symbolizing {name}")
        columns[Path(name).name] = column(FILES[name]() if name in FILES else Path(name).resolve())
    rows = next(iter(columns.values()))
    print_table([f"{ADDRESSES:,} addresses", *columns], [[row, *(c[row] for c in columns.values())] for row in rows])
