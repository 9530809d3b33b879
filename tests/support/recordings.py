"""Branch records and perf's files, made up for machines that have no hardware to record them."""

import random
import re
import struct
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness import run

Trace = list[tuple[int, int]]  # taken branches, oldest first


class Walker:
    """Takes random but possible paths through a binary's code, as objdump reads it."""

    def __init__(self, binary: Path, functions: str = r"[^@]*", seed: int = 1):
        self.random = random.Random(seed)
        self.instructions: dict[int, tuple[str, int | None, int]] = {}  # mnemonic, direct target, next address
        self.entries: dict[str, int] = {}
        wanted = False
        for line in run("objdump", "-d", "--insn-width=16", binary).stdout.splitlines():
            if label := re.fullmatch(r"([0-9a-f]+) <(.*)>:", line):
                wanted = bool(re.fullmatch(functions, label[2]))
                if wanted and ".cold" not in label[2]:
                    self.entries[label[2]] = int(label[1], 16)
            elif wanted and (row := re.match(r" *(\w+):\t([^\t]+)\t(?:notrack |bnd )?(\S+) *(?:(\w+) <)?", line)):
                address = int(row[1], 16)
                self.instructions[address] = row[3], row[4] and int(row[4], 16), address + len(row[2].split())
        self.starts = list(self.entries.values())

    def trace(self, entered: bool) -> Trace:
        """Starts at some function's entry: if entered, with a call to it from outside the binary."""
        address, returns = self.random.choice(self.starts), []
        taken = [(0, address)] * entered
        while len(taken) < 32 and address in self.instructions:
            mnemonic, target, following = self.instructions[address]
            if mnemonic.startswith("call"):
                target = target or self.random.choice(self.starts)
                returns.append(following)
            elif mnemonic.startswith("ret"):
                target = returns.pop() if returns else None
            elif mnemonic in ("hlt", "ud2", "int3"):
                break
            elif not mnemonic.startswith("j") or (mnemonic != "jmp" and self.random.random() < 0.6):
                if following in self.starts:
                    break
                address = following
                continue
            if target not in self.instructions:
                break
            taken.append((address, target))
            address = target
        return taken

    def traces(self, count: int, entered: bool = False) -> list[Trace]:
        """That many, each with at least one range."""
        found: list[Trace] = []
        while len(found) < count:
            if len(trace := self.trace(entered)) > 1:
                found.append(trace)
        return found


def counts_text(traces: Iterable[Trace], scale: int = 1) -> str:
    """llvm-profgen's unsymbolized profile of the traces."""
    ranges: Counter[tuple[int, int]] = Counter()
    branches: Counter[tuple[int, int]] = Counter()
    for trace in traces:
        branches.update(trace)
        ranges.update((before[1], after[0]) for before, after in zip(trace, trace[1:]))
    lines = []
    for rows, separator in (ranges, "-"), (branches, "->"):
        lines += [str(len(rows))] + [f"{a:x}{separator}{b:x}:{n * scale}" for (a, b), n in sorted(rows.items())]
    return "\n".join(lines) + "\n"


def build_id(binary: Path) -> bytes:
    return bytes.fromhex(re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)[1])


@dataclass
class Process:
    """A binary as a process has it loaded."""

    binary: Path
    pid: int = 100
    bias: int = 0  # added to its ELF addresses

    def mapping(self) -> tuple[int, int, int]:
        """The start, length and file offset of its code."""
        row = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", run("readelf", "-lW", self.binary).stdout)
        offset, address, size = (int(field, 16) for field in row.groups())
        return self.bias + (address & -4096), (address % 4096 + size + 4095) & -4096, offset & -4096

    def mapping_line(self) -> str:
        start, length, offset = self.mapping()
        place = f"[{start:#x}({length:#x}) @ {offset:#x} fe:00 1 0]"
        return f"PERF_RECORD_MMAP2 {self.pid}/{self.pid}: {place}: r-xp {self.binary}\n"

    def sample_line(self, trace: Trace) -> str:
        """As `perf script -F ip,brstack` prints it."""
        records = "".join(f" {a + self.bias:#x}/{b + self.bias:#x}/P/-/-/0 " for a, b in reversed(trace))
        return f"{trace[-1][1] + self.bias:16x}{records}\n"


def record(kind: int, body: bytes, misc: int = 2) -> bytes:
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


ROUND = record(68, b"", 0)


@dataclass
class PerfEvent:
    """Writes the records of one event that samples cycles with branch stacks."""

    attr_size: int = 128
    hardware_index: bool = False
    call_chains: bool = False

    def attr(self) -> bytes:
        fields = 0x1 | 0x2 | 0x4 | 0x100 | 0x800 | 0x20 * self.call_chains  # ip, tid, time, period, branch stack
        flags = 1 << 8 | 1 << 9 | 1 << 18 | 1 << 23  # mmap, comm, sample_id_all, mmap2
        branches = 0x1 | 0x8 | self.hardware_index << 17  # user, any
        head = struct.pack("<IIQQQQQ", 0, self.attr_size, 0, 3000000, fields, 0, flags)
        return (head.ljust(72, b"\0") + struct.pack("<Q", branches)).ljust(self.attr_size, b"\0")

    @staticmethod
    def other(kind: int, body: bytes, pid: int, time: int, misc: int = 2) -> bytes:
        return record(kind, body + bytes(-len(body) % 8) + struct.pack("<IIQ", pid, pid, time), misc)

    def mapping(self, process: Process, time: int, old: bool = False, identity: bytes = b"") -> bytes:
        """MMAP if old, else MMAP2, which can hold the build-id."""
        body = struct.pack("<IIQQQ", process.pid, process.pid, *process.mapping())
        if not old:
            body += struct.pack("<B3x20sII", len(identity), identity, 5, 2)
        misc = 0x4002 if identity else 2
        return self.other(1 if old else 10, body + bytes(process.binary) + b"\0", process.pid, time, misc)

    def sample(self, process: Process, trace: Trace, time: int) -> bytes:
        address = trace[-1][1] + process.bias
        words = [address, process.pid << 32 | process.pid, time, 3000000]
        words += [2, 2**64 - 512, address] * self.call_chains + [len(trace)] + [7] * self.hardware_index
        for source, target in reversed(trace):
            words += [source + process.bias, target + process.bias, 2]
        return record(9, struct.pack(f"<{len(words)}Q", *words))

    def file(self, data: bytes, build_ids: bytes = b"") -> bytes:
        """A perf.data file of those records."""
        entry = self.attr() + struct.pack("<QQ", 0, 0)
        start = 104 + len(entry)
        places = (104, len(entry), start, len(data), 0, 0)
        header = struct.pack("<8s9Q24x", b"PERFILE2", 104, len(entry), *places, 4 * bool(build_ids))
        features = struct.pack("<QQ", start + len(data) + 16, len(build_ids)) + build_ids if build_ids else b""
        return header + entry + data + features

    def pipe(self, data: bytes) -> bytes:
        return struct.pack("<8sQ", b"PERFILE2", 16) + record(64, self.attr(), 0) + data


def build_id_record(path: Path, identity: bytes, padded: bool = False) -> bytes:
    """Before Linux 5.11 an id had no length, and a short one was padded with zeros."""
    body = struct.pack("<i20sB3x", -1, identity, 0 if padded else len(identity)) + bytes(path) + b"\0"
    return record(67, body, 2 if padded else 0x8002)
