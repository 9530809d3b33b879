"""Reads the sampler's files with tools that are not ours."""

import json
from collections import Counter
from itertools import accumulate, repeat
from operator import add
from pathlib import Path

from harness import SOURCE, run


def parse_message(lines) -> dict[str, list]:
    """Protobuf's text format. Every field is a list."""
    message = {}
    for line in lines:
        name, _, value = line.strip().replace(" {", ": {").partition(": ")
        if name == "}":
            break
        value = parse_message(lines) if value == "{" else value.strip('"') if value[0] == '"' else json.loads(value)
        message.setdefault(name, []).append(value)
    return message


def read_rows(table):
    starts = list(accumulate(table["from_step"]))
    return zip(starts, map(add, starts, table.get("to_offset", repeat(0))), table["count"])


def read_branches(table, counts):
    ranges = [(0, 0, 0), *(row for rows in counts.get("ranges", []) for row in read_rows(rows))]
    columns = (table[name] for name in ("from_offset", "target_step", "to_offset", "count_offset"))
    for source, from_offset, target_step, to_offset, count_offset in zip(accumulate(table["source_step"]), *columns):
        yield ranges[source][1] + from_offset, ranges[source + target_step][0] + to_offset, ranges[source][2] + count_offset


class Recording:
    """All the batches of a file. Protobuf merges messages that follow each other."""

    def __init__(self, path: Path):
        packed = run("zstd", "-dc", path, text=False).stdout
        text = run("protoc-c", "--decode=pb.Batch", "batch.proto", cwd=SOURCE / "wire", input=packed, text=False).stdout
        self.message = parse_message(iter(text.decode().splitlines()))
        self.dropped = self.tally(self.message, "dropped")

    @staticmethod
    def tally(message, field) -> Counter:
        return sum((Counter({line["reason"][0]: line["count"][0]}) for line in message.get(field, [])), Counter())

    def binaries(self, name):
        return [binary for binary in self.message.get("binaries", []) if name in Path(binary["path"][0]).name]

    def total(self, name, field) -> int:
        return sum(sum(binary.get(field, [])) for binary in self.binaries(name))

    def trace_ends(self, name="") -> Counter:
        return sum((self.tally(binary, "trace_ends") for binary in self.binaries(name)), Counter())

    def rows(self, name, kind) -> Counter:
        """(from, to) to count"""
        rows = Counter()
        for counts in (binary["counts"][0] for binary in self.binaries(name)):
            for table in counts.get(kind, []):
                for start, end, count in read_branches(table, counts) if kind == "branches" else read_rows(table):
                    rows[start, end] += count * table["scale"][0]
        return rows

    def entries(self, name, address) -> int:
        return sum(count for (_, to), count in self.rows(name, "branches").items() if to == address)
