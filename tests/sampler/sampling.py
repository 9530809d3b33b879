"""Builds the subject programs and samples them."""

import contextlib
import os
import random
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


def favour(sampler: int):
    """Has the sampler's main thread run whenever it has work, as it would on an idle machine."""
    with contextlib.suppress(PermissionError, ProcessLookupError):
        os.setpriority(os.PRIO_PROCESS, sampler, -20)


def take_turns(sampler: int, *threads: int):
    """Puts all on one CPU, where the sampler goes first. The threads then wait while it opens a file or loads a table,
    so the samples that come before that are only a few, however busy the machine is."""
    favour(sampler)
    cpu = random.choice(list(os.sched_getaffinity(sampler)))
    for thread in sampler, *threads:
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(thread, {cpu})


def build_in_turns(directory: Path) -> Path:
    """A program to put before the sampler's command, for the same effect."""
    run("gcc", "-static", PROGRAMS / "in_turns.c", "-o", directory / "in_turns")
    return directory / "in_turns"


def wait_until_idle(sampler: int):
    """Until its main thread has done all that is due, and sleeps in poll()."""
    wait_until(lambda: Path(f"/proc/{sampler}/syscall").read_text().startswith("7 "), "the sampler to be idle", 120)


@contextlib.contextmanager
def following(pid: int, *options):
    """Samples a running process, from the start of the with block to its end. Afterwards, the result has a log."""
    words = [str(word) for word in (SAMPLER, "--pid", pid, *options)]
    with tempfile.NamedTemporaryFile("a+") as messages, subprocess.Popen(words, stderr=messages) as sampler:
        log = Path(messages.name).read_text
        try:
            wait_until(lambda: log() or sampler.poll(), "the sampler to load", 120)
            favour(sampler.pid)
            wait_until(lambda: "following" in log() or sampler.poll(), "the sampler to start", 120)
            if sampler.poll():
                raise RuntimeError(log())
            wait_until_idle(sampler.pid)
            yield sampler
        finally:
            sampler.send_signal(signal.SIGCONT)
            sampler.terminate()
        status, sampler.log = sampler.wait(), log()
    if status:
        raise RuntimeError(f"the sampler exited with {status}:\n{sampler.log}")


def wait_for_batch(output: Path):
    wait_until(lambda: output.stat().st_size, "the first batch")


def cpu_seconds(thread: int) -> float:
    return int(Path(f"/proc/{thread}/schedstat").read_text().split()[0]) / 1e9


def let_run(thread: int, seconds: float):
    """Waits while the thread uses that much CPU time."""
    end = cpu_seconds(thread) + seconds
    wait_until(lambda: cpu_seconds(thread) > end, "the subject to run", 120)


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

    def assert_three_to_one(self, recording, binary, name=None, delta=0.3):
        """The subject calls often() three times for each call of seldom(). The ends of short traces add a little."""
        often, seldom = (recording.entries(name or binary.name, symbol(binary, function)) for function in ("often", "seldom"))
        self.assertGreater(seldom, 0)
        self.assertAlmostEqual(often / seldom, 3, delta=delta)


@unittest.skipUnless(os.geteuid() == 0, "loading BPF programs needs root")
class StacksCase(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.directory = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.output, cls.subject = cls.directory / "batches", cls.compile("stacks")
        cls.in_turns = build_in_turns(cls.directory)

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

    @contextlib.contextmanager
    def in_turns(self):
        """The commands that are run in the with block take turns with the sampler."""
        cpus = os.sched_getaffinity(0)
        take_turns(self.process.pid, 0)
        try:
            yield
        finally:
            os.sched_setaffinity(0, cpus)

    def descriptors(self) -> str:
        return run("sh", "-c", f"cat /proc/{self.process.pid}/fdinfo/*", check=False).stdout
