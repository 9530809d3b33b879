"""Builds the subject programs and samples them."""

import os
import re
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from batch_file import Recording
from harness import SAMPLER, run
from server import wait_until

PROGRAMS = Path(__file__).resolve().parent / "programs"
HZ = 4000
# Each keeps a CPU busy until it is killed.
DEBIAN_PROGRAMS = [
    ["/usr/bin/python3", "-c", "import json, re\nwhile 1: re.sub('[0-9]+', str, json.dumps(sorted(range(999), key=hex)))"],
    ["perl", "-e", "while (1) { my %h = map { $_ => sprintf '%x', $_ } 1..999; my @s = sort { $a cmp $b } values %h }"],
    ["bash", "-c", "f() { (($1)) && f $(($1 - 1)); x=${PATH//:/ }; }; while :; do f 9; done"],
]


def symbol(binary: Path, name: str) -> int:
    return int(re.search(rf"^(\w+) . {name}$", run("nm", binary).stdout, flags=re.MULTILINE)[1], 16)


def other_machine(directory: Path, kind: str) -> dict:
    """The variables that make the sampler see a machine of that kind; programs/other_machine.c lists them."""
    run("gcc", "-shared", "-fPIC", PROGRAMS / "other_machine.c", "-o", directory / "other_machine.so")
    return {"LD_PRELOAD": str(directory / "other_machine.so"), "ASAN_OPTIONS": "verify_asan_link_order=0", "OTHER_MACHINE": kind}


@unittest.skipUnless(os.geteuid() == 0, "loading BPF programs needs root")
class SamplerCase(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.directory = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.output, cls.library = cls.directory / "batches", cls.directory / "libstep.so"
        run("gcc", "-O2", "-shared", "-fPIC", PROGRAMS / "library.c", "-o", cls.library)
        cls.subject = cls.compile("subject")

    @classmethod
    def compile(cls, name, *flags) -> Path:
        run("gcc", "-O2", *flags, PROGRAMS / "subject.c", cls.library, "-o", cls.directory / name)
        return cls.directory / name

    def sample(self, *command, options=("--branches", "lookahead"), **run_options) -> Recording:
        self.result = run(SAMPLER, "-F", HZ, "-o", self.output, *options, "--", *command, **run_options)
        return Recording(self.output)

    def assert_three_to_one(self, recording, binary, name=None, delta=0.15):
        """The subject calls often() three times for each call of seldom()."""
        often, seldom = (recording.entries(name or binary.name, symbol(binary, function)) for function in ("often", "seldom"))
        self.assertGreater(seldom, 0)
        self.assertAlmostEqual(often / seldom, 3, delta=delta)


@unittest.skipUnless(os.geteuid() == 0, "loading BPF programs needs root")
class StacksCase(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.directory = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.output, cls.subject = cls.directory / "batches", cls.compile("stacks")

    @classmethod
    def compile(cls, name, *flags, source="stacks.c") -> Path:
        (cls.directory / name).parent.mkdir(exist_ok=True)
        run("gcc", "-O2", "-fomit-frame-pointer", *flags, PROGRAMS / source, "-o", cls.directory / name)
        return cls.directory / name


class OwnCgroup:
    """A cgroup for a test's processes, so that a whole-host sampler can be kept to just those."""

    def __enter__(self):
        mounts = re.findall(r"^\S+ (\S+) cgroup2 rw", Path("/proc/self/mounts").read_text(), re.M)
        if not mounts:
            raise unittest.SkipTest("no cgroup2 file system is mounted for writing")
        own = re.search(r"^0::/(.*)", Path("/proc/self/cgroup").read_text(), re.M)[1]
        self.directory = Path(tempfile.mkdtemp(prefix="anneal-test-", dir=Path(mounts[0], own)))
        self.path = "/" + str(self.directory.relative_to(mounts[0]))
        return self

    def __exit__(self, *exception):
        (self.directory / "cgroup.kill").write_text("1")
        wait_until(lambda: "populated 0" in (self.directory / "cgroup.events").read_text(), "the cgroup to empty")
        for directory, _, _ in os.walk(self.directory, topdown=False):
            os.rmdir(directory)

    def command(self, *words, inside="") -> list[str]:
        """The words that run a command in this cgroup, or in one inside it."""
        (self.directory / inside).mkdir(parents=True, exist_ok=True)
        return ["sh", "-c", 'echo $$ > "$0"; exec "$@"', str(self.directory / inside / "cgroup.procs"), *map(str, words)]


class HostSampler:
    """Runs for the length of a with block, which starts once it is ready."""

    def __init__(self, cgroup: OwnCgroup, *options, program=(SAMPLER,), **popen_options):
        self.messages = tempfile.NamedTemporaryFile("a+")
        command = [str(word) for word in (*program, "--cgroup", cgroup.path, *options)]
        self.process = subprocess.Popen(command, stderr=self.messages, **popen_options)

    @property
    def log(self) -> str:
        return Path(self.messages.name).read_text()

    def __enter__(self):
        wait_until(lambda: "until it is stopped" in self.log or self.process.poll() is not None, "the sampler to start")
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        status, self.last_log = self.process.wait(), self.log
        self.messages.close()
        if status not in (0, -signal.SIGKILL) or exception[0]:
            raise RuntimeError(f"the sampler exited with {status}:\n{self.last_log}")

    def bpf_objects(self) -> set[tuple[str, str]]:
        """Each as a kind and an id, for bpftool."""
        return set(re.findall(r"^(map|prog)_id:\s+(\d+)", self.descriptors(), re.M))

    def descriptors(self) -> str:
        return run("sh", "-c", f"cat /proc/{self.process.pid}/fdinfo/*", check=False).stdout
