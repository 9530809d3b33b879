"""Stacks are whole and right without frame pointers, and their values add up."""

import os
import re
import signal
import struct
import subprocess
import unittest
from pathlib import Path

from harness import SAMPLER, run
from sampling import DEBIAN_PROGRAMS, PROGRAMS, StacksCase, following, let_run, take_turns, wait_for_batch
from server import wait_until
from stack_file import COMPLETE, NOT_LOADED, TOO_DEEP, build_id, length_ns, names, read_batches, stacks_of, total

LLD = ["-fuse-ld=lld", "-B/usr/lib/llvm-19/bin"]


def independent_stack(pid: int) -> tuple:
    """By elfutils, as build-ids and distances from the start of each file's first mapping."""
    listing = run("eu-stack", "-p", pid, "-b", "-q", "-n", 0, env={"PATH": os.environ["PATH"]}).stdout
    frames = re.findall(r"^#\d+ +0x(\w+).*\n +\[(\w+)\]@0x(\w+)", listing, re.M)
    return tuple((build, int(address, 16) - int(base, 16) - (n > 0)) for n, (address, build, base) in enumerate(frames))


def first_address(path: str) -> int:
    """Of a file's first segment, which is 0 unless the file is linked to a fixed place."""
    with open(path, "rb") as file:
        return 0x400000 if struct.unpack_from("<H", file.read(18), 16)[0] == 2 else 0


class Stacks(StacksCase):
    def sample(self, *command, options=("--stacks",), event="cpu", hz=2000):
        self.result = run(SAMPLER, "-F", hz, "-o", self.output, *options, "--", self.in_turns, *command, env=os.environ | {"GOMAXPROCS": "2"})
        self.batches = read_batches(self.output)
        return stacks_of(self.batches, event)

    def assert_complete(self, stacks):
        """Those taken before their tables were loaded keep their leaf. Returns the complete ones."""
        self.assertTrue(all(stack.frames for stack in stacks if stack.end == NOT_LOADED))
        loaded = [stack for stack in stacks if stack.end != NOT_LOADED]
        self.assertGreater(total(loaded), 50)
        self.assertLessEqual(total(loaded) - total(s for s in loaded if s.end == COMPLETE), total(loaded) / 100 + 1)
        return [stack for stack in loaded if stack.end == COMPLETE]

    def assert_mostly(self, stacks, binary, expected, share=0.8):
        self.assertGreater(total(s for s in stacks if names(s, binary)[-len(expected) :] == expected), share * total(stacks))

    def test_unusual_frames(self):
        below_main = ["outer", "main", "_start"]
        for mode, expected in {
            "in_signal": ["burn", "handler", "in_signal", *below_main],
            "realigned": ["burn", "realigned", *below_main],
            "deep": ["burn", *["recurse"] * 301, "deep", *below_main],
            "in_thread": ["burn", "outer", "in_thread"],
            "moved": ["burn", *below_main],
        }.items():
            with self.subTest(mode):
                stacks = [s for s in self.assert_complete(self.sample(self.subject, mode, 150)) if "burn" in names(s, self.subject)]
                self.assertGreater(total(stacks), 100)
                self.assert_mostly(stacks, self.subject, expected, 0.99)

    def test_the_vdso(self):
        stacks = self.assert_complete(self.sample(self.subject, "in_vdso", 150))
        stacks = [stack for stack in stacks if stack.frames and stack.frames[0].path == "[vdso]"]
        self.assertGreater(total(stacks), 20)
        self.assert_mostly(stacks, self.subject, ["in_vdso", "outer", "main", "_start"])

    def test_plt_stubs_of_each_linker(self):
        for name, flags in (("bfd", []), ("lld", LLD), ("mold", ["-fuse-ld=mold"])):
            with self.subTest(name):
                binary = self.compile(name, *flags)
                start, size = (int(n, 16) for n in re.search(r" \.plt +\w+ +(\w+) \w+ (\w+)", run("readelf", "-SW", binary).stdout).groups())
                stacks = self.assert_complete(self.sample(binary, "in_plt", 150))
                stacks = [s for s in stacks if s.frames and s.frames[0].path == str(binary) and 0 <= s.frames[0].address - start < size]
                self.assertGreater(total(stacks), 50)
                self.assert_mostly(stacks, binary, ["in_plt", "outer", "main", "_start"])

    def test_files_with_no_section_headers_or_no_libraries(self):
        bare, static = self.directory / "bare", self.compile("static", "-static", "-w", "-Wl,--no-warnings")
        run("llvm-objcopy-19", "--strip-sections", self.subject, bare)
        for binary in (bare, static):
            self.assert_complete(self.sample(binary, "in_signal", 150))

    def test_a_stack_that_is_too_deep_says_so(self):
        stacks = [stack for stack in self.sample(self.subject, "too_deep", 150) if stack.end == TOO_DEEP]
        self.assertEqual({len(stack.frames) + len(stack.kernel) for stack in stacks}, {512})

    def test_go(self):
        for name, flags in (("go", []), ("go-pie", ["-buildmode=pie"])):
            with self.subTest(name):
                binary = self.directory / name
                run("go", "build", *flags, "-o", binary, PROGRAMS / "stacks.go", env=os.environ | {"CGO_ENABLED": "0"})
                stacks = [s for s in self.assert_complete(self.sample(binary)) if names(s, binary)[:1] == ["main.leaf"]]
                self.assertGreater(total(stacks), 20)
                self.assert_mostly(stacks, binary, ["main.leaf", "main.work", "main.main.func1", "runtime.goexit.abi0"], 0.99)

    def test_debians_programs_agree_with_elfutils(self):
        """A stopped process leaves its CPU with the registers that elfutils then reads."""
        for command in DEBIAN_PROGRAMS:
            with self.subTest(command[0]):
                subject = self.enterContext(subprocess.Popen(command))
                self.addCleanup(subject.kill)
                expected = []
                with following(subject.pid, "--off-cpu", "--runtimes", "none", "-F", 2000, "-o", self.output) as sampler:
                    take_turns(sampler.pid, subject.pid)
                    let_run(subject.pid, 0.3)
                    for _ in range(15):
                        let_run(subject.pid, 0.001)
                        subject.send_signal(signal.SIGSTOP)
                        wait_until(lambda: ") T " in Path(f"/proc/{subject.pid}/stat").read_text(), "the stop")
                        expected.append(independent_stack(subject.pid))
                        subject.send_signal(signal.SIGCONT)
                subject.kill()
                batches = read_batches(self.output)
                self.assert_complete(stacks_of(batches))
                place = lambda frame: (frame.build_id, frame.address - (0 if frame.path == "[vdso]" else first_address(frame.path)))
                ours = {tuple(map(place, stack.frames)) for stack in stacks_of(batches, "off-cpu")}
                self.assertGreater(min(map(len, expected)), 4)
                # One stop may be the first sight of a library, whose table is not loaded.
                self.assertLessEqual(sum(stack not in ours for stack in expected), 1)

    def test_libraries_that_take_each_others_place(self):
        first, second = (self.compile(f"plugin{n}.so", "-shared", "-fPIC", f"-Wl,--build-id=0x{n:040}", source="plugin.c") for n in (1, 2))
        stacks = self.assert_complete(self.sample(self.subject, "plugins", 300, first, second))
        callers = {build_id(library): set() for library in (first, second)}
        for stack in stacks:
            if names(stack, first) + names(stack, second) == ["plugin_run"] and stack.frames[0].build_id in callers:
                callers[stack.frames[0].build_id].add(stack.frames[1].address)
        self.assertEqual([len(places) for places in callers.values()], [1, 1])
        self.assertNotEqual(*callers.values())

    def test_a_library_whose_code_was_moved(self):
        for linker, spared in (("bfd", "00"), ("bfd", "10"), ("lld", "00"), ("lld", "11"), ("gold", "01")):
            with self.subTest(linker=linker, spared=spared):
                flags = ["-shared", "-fPIC", "-DPADDED", "-fno-toplevel-reorder", f"-fuse-ld={linker}", LLD[1]]
                library = self.compile(f"{linker}.so", *flags, source="plugin.c")
                stacks = self.assert_complete(self.sample(self.subject, "moved_library", 100, library, spared))
                self.assert_mostly(stacks, library, ["plugin_run"])
                self.assert_mostly(stacks, self.subject, ["moved_library", "outer", "main", "_start"])

    def test_threads_that_sleep_throughout(self):
        subject = self.enterContext(subprocess.Popen([self.subject, "asleep", "1"], stdout=subprocess.PIPE))
        self.addCleanup(subject.kill)
        subject.stdout.readline(), subject.stdout.readline()
        wait_until(lambda: all(") S " in path.read_text() for path in Path(f"/proc/{subject.pid}/task").glob("*/stat")), "sleep")
        with following(subject.pid, "--off-cpu", "--interval", 1, "-o", self.output):
            wait_for_batch(self.output)
        batches = read_batches(self.output)
        waiting = stacks_of(batches, "off-cpu")
        self.assertEqual({stack.end for stack in waiting}, {COMPLETE})
        self.assertTrue(all("pause" in " ".join(stack.kernel) for stack in waiting))
        for expected in (["asleep", "outer", "main", "_start"], ["asleep", *["deep_asleep"] * 21]):
            self.assertAlmostEqual(total((s for s in waiting if names(s, self.subject) == expected), "value") / length_ns(batches), 1, delta=0.05)

    def test_very_many_mappings(self):
        stacks = self.assert_complete(self.sample(self.subject, "mappings", 150))
        self.assertGreater(total(s for s in stacks if names(s, self.subject) == ["burn", "outer", "main", "_start"]), 100)

    def test_time_on_and_off_the_cpu_adds_up(self):
        running = self.sample(self.subject, "waits", 400, options=["--off-cpu", "--interval", 1], hz=999)
        waiting = stacks_of(self.batches, "off-cpu")
        # The subject times its main(), and the windows take in its start and end too.
        self.assertGreater(total(running + waiting, "value") / 1e9 / float(self.result.stdout), 0.95)
        self.assertLess(total(running + waiting, "value") / length_ns(self.batches), 1.05)
        asleep = [stack for stack in self.assert_complete(waiting) if "do_nanosleep" in stack.kernel]
        self.assertEqual({(stack.kernel[0], names(stack, self.subject)[0]) for stack in asleep}, {("__schedule", "waits")})

    def test_a_wait_longer_than_a_window_is_shared_among_them(self):
        self.sample("sleep", 1.7, options=["--off-cpu", "--interval", 1])
        parts = [total(stacks_of([batch], "off-cpu"), "value") / 1e9 for batch in self.batches]
        self.assertGreater(sum(parts), 1.69)
        self.assertGreater(len(parts), 1)
        self.assertLess(max(part - length_ns([batch]) / 1e9 for part, batch in zip(parts, self.batches)), 0.2)

    def test_a_counter(self):
        stacks = self.sample(self.subject, "faults", 1, options=["--event", "page-faults"], event="page-faults", hz=10000)
        in_faults = [stack for stack in stacks if names(stack, self.subject)[:1] == ["faults"]]
        self.assertAlmostEqual(total(in_faults, "value"), 50000, delta=7500)
        self.assertEqual(stacks_of(self.batches, "cpu"), [])


unittest.main()
