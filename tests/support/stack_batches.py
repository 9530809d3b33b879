"""Batches with stacks and telemetry, written from wire/batch.proto alone, and readers of what `anneal stacks` prints."""

import struct
from dataclasses import dataclass
from xml.etree import ElementTree

from batches import batch, message, signed_varints, varints

SVG = "{http://www.w3.org/2000/svg}"


@dataclass(frozen=True)
class Native:
    build_id: str
    address: int
    path: str = "/srv/program"


class Kernel(str):
    """A kernel function. A plain string is a frame that the host named."""


class Incomplete(tuple):
    """A stack that does not reach its thread's root."""


def steps(pairs):
    """Each (key, number) as the difference from the last number with that key."""
    last = {}
    for key, number in pairs:
        yield number - last.get(key, 0)
        last[key] = number


def encode_stacks(events: dict, dropped=0, samples=1) -> bytes:
    """events maps a name to {stack: value}, where a stack is a tuple of frames from the root on. Each has that many samples."""
    frames = list(dict.fromkeys(frame for stacks in events.values() for stack in stacks for frame in stack))
    native = [frame for frame in frames if isinstance(frame, Native)]
    paths = {frame.build_id: frame.path for frame in native}
    numbers = {frame: number for number, frame in enumerate(frames)}
    modules = {build_id: number for number, build_id in enumerate(paths)}
    fields = [(1, message((1, bytes.fromhex(build_id)), (2, path))) for build_id, path in paths.items()]
    fields += [(2, varints(0 if isinstance(frame, Native) else 1 if isinstance(frame, Kernel) else 2 for frame in frames))]
    fields += [(3, varints(modules[frame.build_id] for frame in native))]
    fields += [(4, varints(step % (1 << 64) for step in steps((frame.build_id, frame.address) for frame in native)))]
    fields += [(5, str(frame)) for frame in frames if not isinstance(frame, Native)]
    for event, stacks in events.items():
        shared, added, counts = [0] * len(stacks), map(len, stacks), [samples] * len(stacks)
        used = steps((numbers.get(caller), numbers[frame]) for stack in stacks for caller, frame in zip((None, *stack), stack))
        ends = (2 * isinstance(stack, Incomplete) for stack in stacks)
        columns = [(4, signed_varints(used)), *zip((2, 3, 5, 6, 7), map(varints, (shared, added, ends, counts, stacks.values())))]
        fields.append((6, message((1, event), *columns, *[(8, message((1, "map full"), (2, dropped)))] * bool(dropped))))
    return message(*fields)


def stack_batch(events: dict | bytes, jobs=(), binaries=(), **details) -> bytes:
    """Takes what encode_stacks takes or gives, and the options of batches.batch."""
    return batch(*binaries, more=[(15, events if isinstance(events, bytes) else encode_stacks(events)), (16, varints(jobs))], **details)


def telemetry_batch(readings: dict, **details) -> bytes:
    double_field = varints([2 << 3 | 1])
    return batch(more=[(17, message((1, name)) + double_field + struct.pack("<d", value)) for name, value in readings.items()], **details)


def read_folded(text: str) -> dict:
    lines = [line.rpartition(" ") for line in text.split("\n")[:-1]]
    stacks = {stack: int(weight) for stack, _, weight in lines}
    if len(stacks) != len(lines):
        raise ValueError(f"a stack is repeated in:\n{text}")
    return stacks


def read_flame_graph(text: str) -> list[dict]:
    """Each frame's name, figures, x and width in percent, y and fill."""
    frames = []
    for element in ElementTree.fromstring(text.encode()).find(f"{SVG}svg[@id='frames']"):
        name, figures = element.find(f"{SVG}title").text.split("\n")
        place = {key: float(element.get(key).rstrip("%")) for key in ("x", "y", "width")}
        frames.append({"name": name, "figures": figures, "fill": element.find(f"{SVG}rect").get("fill")} | place)
    return frames
