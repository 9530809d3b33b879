"""Batches written from wire/batch.proto alone, for feeding a server exactly known counts."""

import ctypes
import os
import re
import time
from dataclasses import dataclass, field
from pathlib import Path

from harness import run

SOURCES = {"timer": 0, "lookahead": 1, "hardware": 2}
SAMPLE_NS = 10_000_000
_zstd = ctypes.CDLL("libzstd.so.1")
_zstd.ZSTD_createCCtx.restype = ctypes.c_void_p
_zstd.ZSTD_compress2.restype = ctypes.c_size_t


def build_id_of(path: Path) -> str:
    return re.search(r"NT_GNU_BUILD_ID.*\s+Build ID: (\w+)", run("readelf", "-n", path, check=False).stdout)[1]


def compress(data: bytes) -> bytes:
    checksum_flag, context = 201, ctypes.c_void_p(_zstd.ZSTD_createCCtx())
    out = ctypes.create_string_buffer(len(data) * 2 + 128)
    _zstd.ZSTD_CCtx_setParameter(context, checksum_flag, 1)
    size = _zstd.ZSTD_compress2(context, out, ctypes.c_size_t(len(out)), data, ctypes.c_size_t(len(data)))
    _zstd.ZSTD_freeCCtx(context)
    return out.raw[:size]


def varints(values) -> bytes:
    out = bytearray()
    for value in values:
        while value > 127:
            out.append(value & 127 | 128)
            value >>= 7
        out.append(value)
    return bytes(out)


def message(*fields) -> bytes:
    """Each field is (number, value), where a value is a number, text or bytes."""
    parts = []
    for number, value in fields:
        value = value.encode() if isinstance(value, str) else value
        parts += [varints([number << 3, value])] if isinstance(value, int) else [varints([number << 3 | 2, len(value)]), value]
    return b"".join(parts)


def signed_varints(values) -> bytes:
    """Takes 64-bit values, which may have wrapped around."""
    values = (((value + (1 << 63)) % (1 << 64)) - (1 << 63) for value in values)
    return varints(2 * value if value >= 0 else -2 * value - 1 for value in values)


def _ranges(counts: dict) -> bytes:
    ends = sorted(counts)
    steps = [first - before for (first, _), (before, _) in zip(ends, [(0, 0)] + ends)]
    columns = steps, [(last - first) % (1 << 64) for first, last in ends], [1] * len(ends), map(counts.get, ends)
    return message(*enumerate(map(varints, columns), start=1), (5, 1))


def _branches(counts: dict) -> bytes:
    """Tells each by range 0."""
    ends, zeros = sorted(counts), [0] * len(counts)
    columns = zeros, [source for source, _ in ends], zeros, [target for _, target in ends], map(counts.get, ends)
    return message(*enumerate(map(signed_varints, columns), start=1), (6, 1))


def encode_counts(ranges: dict, branches: dict) -> bytes:
    """Both map (from, to) to a count. A range's last instruction is one byte long."""
    return message((1, _ranges(ranges)), (2, _branches(branches)))


@dataclass
class Binary:
    build_id: str
    samples: int
    counts: bytes
    path: str = "/srv/program"
    trace_ends: dict = field(default_factory=dict)

    def encode(self) -> bytes:
        ends = [(6, message((1, reason), (2, count))) for reason, count in self.trace_ends.items()]
        numbers = (3, self.samples), (4, self.samples), (5, min(self.samples * SAMPLE_NS, 1 << 62))
        return message((1, bytes.fromhex(self.build_id)), (2, self.path), *numbers, *ends, (7, self.counts))


def batch(*binaries: Binary, host="host", service="", labels=None, at=None, dropped=None, source="lookahead", id=None,
          more=()) -> bytes:  # fmt: skip
    """at is a Unix time, by default now. more are further fields, as message takes them."""
    dropped, at_ns = dropped or {}, int(at or time.time()) * 10**9
    taken = sum(binary.samples for binary in binaries) + sum(dropped.values())
    fields = [(1, 1), (2, id or os.urandom(16)), (3, host), (4, service), (5, "x86_64"), (7, at_ns), (8, at_ns)]
    fields += [(9, SOURCES[source]), (10, "cpu-clock"), (11, SAMPLE_NS), (12, taken)]
    fields += [(6, message((1, key), (2, value))) for key, value in (labels or {}).items()]
    fields += [(13, message((1, reason), (2, count))) for reason, count in dropped.items()]
    return compress(message(*fields, *((14, binary.encode()) for binary in binaries), *more))
