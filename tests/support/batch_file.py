"""Reads the sampler's files with tools that are not ours."""

import json
from collections import Counter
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
        for table in (table for binary in self.binaries(name) for table in binary["counts"][0].get(kind, [])):
            start = 0
            for index, (step, count) in enumerate(zip(table["from_step"], table["count"])):
                start += step
                rows[start, start + (table["to_offset"][index] if kind != "points" else 0)] += count * table["scale"][0]
        return rows

    def entries(self, name, address) -> int:
        return sum(count for (_, to), count in self.rows(name, "branches").items() if to == address)
