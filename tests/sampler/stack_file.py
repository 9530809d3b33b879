"""Reads the stacks of each batch with tools that are not ours."""

import bisect
import functools
import re
from collections import Counter, namedtuple
from pathlib import Path

from batch_file import Recording, parse_message
from harness import SOURCE, run

COMPLETE, NOT_LOADED, NO_RULE, UNREADABLE, TOO_DEEP = range(5)
Native = namedtuple("Native", "path address build_id")
Source = namedtuple("Source", "runtime function file line")
RUNTIMES = {3: "python", 4: "java", 5: "javascript", 6: "jit"}
# frames are Natives, Sources and names, leaf first. kernel is the names of the kernel's frames.
Stack = namedtuple("Stack", "frames kernel end samples value")


class Named(str):
    """A frame with only a name, such as [unknown]. It may turn up in any stack, so it answers for a Native's fields."""

    path, address, build_id = "", 0, ""


def split_frames(data: bytes):
    """RFC 8878, section 3.1.1, for frames with a checksum and no dictionary."""
    while data:
        single, size_flag = data[4] >> 5 & 1, data[4] >> 6
        at, last = 5 + (not single) + (1 << size_flag if size_flag else single), False
        while not last:
            header = int.from_bytes(data[at : at + 3], "little")
            at, last = at + 3 + (1 if header >> 1 & 3 == 1 else header >> 3), header & 1
        yield data[: at + 4]
        data = data[at + 4 :]


class Batch:
    def __init__(self, frame: bytes):
        packed = run("zstd", "-dc", input=frame, text=False).stdout
        text = run("protoc-c", "--decode=pb.Batch", "batch.proto", cwd=SOURCE / "wire", input=packed, text=False).stdout
        self.message = parse_message(iter(text.decode().splitlines()))
        self.service = self.message.get("service", [""])[0]
        self.labels = {label["key"][0]: label["value"][0] for label in self.message.get("labels", [])}
        self.telemetry = {line["name"][0]: line.get("value", [0])[0] for line in self.message.get("telemetry", [])}
        self.start_ns, self.end_ns = (self.message.get(name, [0])[0] for name in ("start_ns", "end_ns"))
        self.jobs, self.notices = self.message.get("jobs", []), self.message.get("notices", [])
        self.events, self.dropped = {}, {}
        for stacks in self.message.get("stacks", []):
            frames = list(self.read_frames(stacks))
            for event in stacks["events"]:
                self.events[event["event"][0]] = list(self.read_stacks(event, frames, stacks.get("kind")))
                self.dropped[event["event"][0]] = Recording.tally(event, "dropped")

    @staticmethod
    def read_frames(stacks):
        modules = [(module["path"][0], unescape(module["build_id"][0]).hex()) for module in stacks.get("modules", [])]
        natives, names = zip(stacks.get("module", []), stacks.get("address_step", [])), iter(stacks.get("name", []))
        addresses = Counter()
        for kind in stacks.get("kind", []):
            module, step = (None, 0) if kind else next(natives)
            addresses[module] += step
            if kind in RUNTIMES:
                function, file, line = unescape(next(names)).decode().split("\n")
                yield Source(RUNTIMES[kind], function, file, int(line))
            else:
                yield Named(next(names)) if kind else Native(modules[module][0], addresses[module], modules[module][1])

    @staticmethod
    def read_stacks(event, frames, kinds):
        path, steps, last_callees = [], iter(event.get("frame_step", [])), Counter()
        for shared, count, *rest in zip(*(event.get(name, []) for name in ("shared", "added", "end", "samples", "value"))):
            del path[shared:]
            for _ in range(count):
                caller = path[-1] if path else None
                last_callees[caller] += next(steps)
                path.append(last_callees[caller])
            user, kernel = ([frames[n] for n in reversed(path) if (kinds[n] == 1) == wanted] for wanted in (False, True))
            yield Stack(user, kernel, *rest)


def unescape(text: str) -> bytes:
    return (text + '"' * ((len(text) - len(text.rstrip("\\"))) % 2)).encode().decode("unicode_escape").encode("latin-1")


def read_batches(path: Path) -> list[Batch]:
    return [Batch(frame) for frame in split_frames(path.read_bytes())]


def stacks_of(batches, event="cpu", service=None) -> list[Stack]:
    return [stack for batch in batches if service in (None, batch.service) for stack in batch.events.get(event, [])]


def total(stacks, field="samples") -> int:
    return sum(getattr(stack, field) for stack in stacks)


def length_ns(batches) -> int:
    return sum(batch.end_ns - batch.start_ns for batch in batches)


def build_id(binary) -> str:
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)[1]


@functools.cache
def functions(binary) -> list[tuple[int, str]]:
    return sorted((int(at, 16), name) for at, name in re.findall(r"^(\w+) [tT] (.+)$", run("nm", binary).stdout, re.M))


def names(stack: Stack, binary: Path) -> list[str]:
    """The stack's functions in that binary, leaf first."""
    table = functions(binary)
    own = [frame.address for frame in stack.frames if isinstance(frame, Native) and frame.path == str(binary)]
    return [table[bisect.bisect(table, (address + 1,)) - 1][1] for address in own]
