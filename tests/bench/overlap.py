"""How closely samples match the exact instruction counts that callgrind gives, in a program's own binary."""

import bisect
import itertools
import json
import re
from collections import Counter
from pathlib import Path

from builds import convert, digest
from downloads import cached
from harness import run
from programs import Workload


def read_callgrind(dump: Path, binary: Path) -> Counter[int]:
    counts: Counter[int] = Counter()
    is_ours = is_call = False
    for line in dump.read_text().splitlines():
        if line.startswith("ob="):
            is_ours = line[3:] == str(binary)
        # The line after a call holds the callee's cost.
        elif line.startswith("0x") and is_ours and not is_call:
            address, count = line.split()
            counts[int(address, 16)] += int(count)
        is_call = line.startswith("calls=")
    return counts


def exact_counts(binary: Path, workload: Workload) -> dict[int, int]:
    """How often the instruction at each ELF address runs. The PLT is left out: callgrind gives it no file."""

    def count(directory: Path) -> None:
        stripped, dump, total = directory / binary.name, directory / "dump", Counter[int]()
        run("strip", "-g", binary, "-o", stripped)
        options = ["--dump-instr=yes", "--dump-line=no", "--compress-pos=no", "--compress-strings=no", "--skip-plt=no"]
        for arguments in workload:
            run("valgrind", "--tool=callgrind", *options, f"--callgrind-out-file={dump}", stripped, *arguments)
            total += read_callgrind(dump, stripped)
        (directory / "counts").write_text(json.dumps(list(total.items())))

    return dict(json.loads((cached(f"exact/{digest(binary, workload)}", count) / "counts").read_text()))


def instruction_addresses(binary: Path) -> list[int]:
    listing = run("objdump", "-d", "-j", ".text", "--no-show-raw-insn", binary).stdout
    return [int(address, 16) for address in re.findall(r"^ +([0-9a-f]+):", listing, flags=re.MULTILINE)]


def sampled_counts(batches: Path, binary: Path) -> dict[int, int]:
    """From the ranges that a profile is made of."""
    addresses = instruction_addresses(binary)
    changes = [0] * (len(addresses) + 1)
    for first, last, count in re.findall(r"^(\w+)-(\w+):(\d+)$", convert(batches, binary, "counts").read_text(), flags=re.MULTILINE):
        changes[bisect.bisect_left(addresses, int(first, 16))] += int(count)
        changes[bisect.bisect_right(addresses, int(last, 16))] -= int(count)
    return dict(zip(addresses, itertools.accumulate(changes)))


def overlap(exact: dict[int, int], sampled: dict[int, int]) -> float:
    """The sum, over instructions, of the smaller of their two shares."""
    exact_total, sampled_total = sum(exact.values()), sum(sampled.values())
    return sum(min(count / exact_total, sampled.get(address, 0) / sampled_total) for address, count in exact.items())
