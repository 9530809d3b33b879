"""Java frames of a JVM that is already running, against the JVM's own stack traces."""

import contextlib
import ctypes
import itertools
import os
import re
import signal
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from harness import run
from runtime_case import RuntimeCase
from sampling import cpu_seconds, following, let_run, take_turns
from server import wait_until
from stack_file import COMPLETE, NOT_LOADED, Native, Source, names, read_batches, stacks_of, total

PROGRAMS = Path(__file__).resolve().parent / "programs/java"
DEBIAN_JDK = Path("/usr/lib/jvm/java-17-openjdk-amd64")
LEAVES = ("Subject.spin", "Subject.nap", "Subject.hibernate", "Subject.afterInvalidation")


def java_frames(stack) -> list[str]:
    """Each as function:file:line, leaf first, without the JVM's own stubs."""
    named = (frame for frame in stack.frames if isinstance(frame, Source) and not frame.function.startswith("["))
    return [f"{frame.function}:{frame.file}:{frame.line}" for frame in named]


def path_to_leaf(frames):
    """A leaf's name and its callers. The leaf's own line is not the one at which it printed its trace."""
    for at, frame in enumerate(frames):
        if frame.startswith(LEAVES):
            return (frame.split(":")[0], *frames[at + 1 :])
    return None


def calls_in(paths) -> set:
    return {call for path in paths for call in itertools.pairwise(path)}


def as_we_write(frame: str) -> str:
    """The JVM's way of naming a lambda's class, and of saying that a file or line is not known, turned into ours."""
    return re.sub(r":-\d$", ":0", re.sub(r"(?<=\$\$Lambda)[$/]\S*?(?=\.)", "", frame).replace(":null:", "::"))


def is_whole(stack) -> bool:
    return stack.end == COMPLETE and not any(getattr(frame, "function", frame) in ("[java]", "[jit]") for frame in stack.frames)


def page_out(pid: int, suffix: str):
    """Has the kernel reclaim the process's pages of the files with that suffix."""
    process_madvise, pageout, process = 440, 21, os.pidfd_open(pid)
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        if line.endswith(suffix):
            start, end = (int(word, 16) for word in line.split()[0].split("-"))
            ctypes.CDLL(None).syscall(process_madvise, process, (ctypes.c_ulong * 2)(start, end - start), ctypes.c_ulong(1), pageout, 0)
    os.close(process)


class Jvm:
    """Runs for the length of a with block, which starts once it has printed "ready"."""

    def __init__(self, *command, **options):
        self.output = tempfile.NamedTemporaryFile("a+")
        self.process = subprocess.Popen([str(word) for word in command], stdout=self.output, **options)

    def lines(self) -> list[str]:
        return Path(self.output.name).read_text().splitlines()

    def wait_for(self, line, times=1):
        wait_until(lambda: self.lines().count(line) >= times, f"the JVM to print {line}", 120)

    def main_thread(self) -> int:
        """The launcher's own thread only waits, and the next one runs main."""
        return max((int(task.name) for task in Path(f"/proc/{self.process.pid}/task").iterdir() if is_main(task)), key=cpu_seconds)

    def let_run(self, seconds):
        let_run(self.main_thread(), seconds)

    def __enter__(self):
        self.wait_for("ready")
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        self.output.close()


def is_main(task: Path) -> bool:
    with contextlib.suppress(OSError):
        return (task / "comm").read_text() == "java\n"
    return False


class JavaCase(RuntimeCase):
    jdk = DEBIAN_JDK

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.library, cls.signal = cls.directory / "libsubject.so", cls.directory / "signal"
        run(DEBIAN_JDK / "bin/javac", "-J-XX:TieredStopAtLevel=1", "-d", cls.directory, *PROGRAMS.glob("*.java"))
        includes = (f"-I{DEBIAN_JDK}/include", f"-I{DEBIAN_JDK}/include/linux")
        run("gcc", "-O2", "-shared", "-fPIC", *includes, PROGRAMS / "subject_jni.c", "-o", cls.library)

    def start(self, *words, **options) -> Jvm:
        self.signal.unlink(missing_ok=True)
        java = (self.jdk / "bin/java", "--enable-native-access=ALL-UNNAMED", "-cp", self.directory)
        return Jvm(*java, *words, self.library, self.signal, **options)

    @contextlib.contextmanager
    def sampling(self, jvm, *options):
        """Leaves what was recorded in self.batches, and the sampler's messages in self.log."""
        output = self.directory / "batches"
        with following(jvm.process.pid, "-g", "--branches", "off", "-F", 2000, "-o", output, *options) as sampler:
            take_turns(sampler.pid, jvm.main_thread())
            yield sampler
        self.log = sampler.log
        self.batches = read_batches(output)

    def assert_agrees(self, jvm, stacks) -> set:
        """Returns the paths that the JVM printed and that no stack took."""
        traces = {path_to_leaf([as_we_write(frame) for frame in line.split()]) for line in jvm.lines()} - {None}
        in_java = [stack for stack in stacks if java_frames(stack) and stack.end != NOT_LOADED]
        whole = [stack for stack in in_java if is_whole(stack)]
        self.assert_share(in_java, is_whole, 0.95)
        paths = Counter()
        for stack in whole:
            paths[path_to_leaf(java_frames(stack))] += stack.samples
        del paths[None]
        never_made = calls_in(paths) - calls_in(traces)
        self.assertLessEqual(sum(samples for path, samples in paths.items() if calls_in([path]) & never_made), 1, never_made)
        # Between safepoints, what is inlined in the last frame is inferred.
        self.assertLessEqual(sum(paths[path] for path in paths.keys() - traces), 0.005 * paths.total() + 2)
        return traces - paths.keys()

    def check_with_flags(self, *flags):
        with self.subTest(flags), self.start(*flags, "Subject") as jvm:
            with self.sampling(jvm):
                jvm.let_run(0.6)
            missed = self.assert_agrees(jvm, stacks_of(self.batches))
            self.assertLessEqual({path[0] for path in missed}, {"Subject.nap", "Subject.hibernate"})

    def check_no_flags(self):
        with self.start("Subject") as jvm:
            with self.sampling(jvm, "--off-cpu", "-e", "page-faults"):
                jvm.let_run(1.2)
                self.signal.touch()
                jvm.wait_for("invalidated")
                jvm.let_run(0.3)
            cpu, waits, faults = (stacks_of(self.batches, event) for event in ("cpu", "off-cpu", "page-faults"))
            self.assertEqual(self.assert_agrees(jvm, cpu) & self.assert_agrees(jvm, waits), set())
            self.assert_agrees(jvm, faults)

        nap = max((stack for stack in filter(is_whole, waits) if "Subject.nap" in str(stack.frames)), key=lambda stack: stack.samples)
        self.assertIn("schedule", nap.kernel)
        self.assertRegex(self.outline(nap), r"^libc libjvm park parkNanos nap round main libjvm libjli libc$")
        fault = max(filter(is_whole, faults), key=lambda stack: stack.samples)
        self.assertEqual(names(fault, self.library), ["touch_page", "Java_Subject_throughC"])
        self.assertEqual(self.outline(fault), "libsubject throughC round main libjvm libjli libc")
        self.assertIn(
            "churn spin calledBack libjvm libsubject throughC round main libjvm libjli libc", set(map(self.outline, cpu))
        )

    @staticmethod
    def outline(stack) -> str:
        """The stack's libraries and methods, leaf first, with no repeats."""
        words = []
        for frame in stack.frames:
            word = Path(frame.path).name.split(".")[0] if isinstance(frame, Native) else getattr(frame, "function", frame).split(".")[-1]
            words += [word] * (words[-1:] != [word])
        return " ".join(words)

    def check_unloading(self):
        """The sampler is held up, so that it names frames long after other classes have taken their addresses."""
        with self.start("-Xmx16m", "Unloading") as jvm:
            with self.sampling(jvm) as sampler:
                jvm.let_run(0.5)
                for _ in range(3):
                    sampler.send_signal(signal.SIGSTOP)
                    jvm.wait_for("unloaded", jvm.lines().count("unloaded") + 9)
                    sampler.send_signal(signal.SIGCONT)
                    jvm.let_run(0.1)
        stacks = stacks_of(self.batches)
        copy_in = lambda stack: re.match(r"Copy0(\d)\.applyAsLong", " ".join(java_frames(stack)))
        descents = lambda stack: sum("descend" in frame for frame in java_frames(stack))
        self.assert_share([s for s in stacks if copy_in(s) and is_whole(s)], lambda s: descents(s) == int(copy_in(s)[1]) + 1)
        self.assertGreater(total(stack for stack in stacks if "[java]" in str(stack.frames[:1])), 1)


class Java(JavaCase):
    def test_every_kind_of_stack_through_compilation_and_deoptimization(self):
        self.check_no_flags()

    def test_the_interpreter_alone_and_the_first_compiler_alone(self):
        self.check_with_flags("-Xint")
        self.check_with_flags("-XX:TieredStopAtLevel=1")

    def test_a_class_archive_that_is_not_in_memory(self):
        with self.start("-Xint", "Subject") as jvm:
            page_out(jvm.process.pid, ".jsa")
            with self.sampling(jvm):
                jvm.let_run(0.6)
            self.assert_share([stack for stack in stacks_of(self.batches) if java_frames(stack) and stack.end != NOT_LOADED], is_whole, 0.95)

    def test_unloaded_code_never_gets_the_name_of_what_replaced_it(self):
        self.check_unloading()

    def test_an_unknown_version_gives_native_frames_and_a_reason(self):
        with self.start("Subject", env={"CLAIMED_VERSION": "31"}) as jvm, self.sampling(jvm):
            jvm.let_run(0.5)
        self.assertIn("HotSpot 31 is not supported", self.log)
        self.assertIn("HotSpot 31 is not supported", str(self.batches[-1].notices))
        stacks = stacks_of(self.batches)
        self.assertEqual([stack for stack in stacks if java_frames(stack)], [])
        self.assertTrue(any("touch_page" in names(stack, self.library) for stack in stacks))


if __name__ == "__main__":
    unittest.main()
