"""The sampler finds the right code in every kind of process."""

import os
import shutil
import signal
import subprocess
import unittest

from batch_file import Recording
from harness import run
from sampling import HZ, SamplerCase, build_in_turns, following, other_machine, symbol, wait_for_batch


class Processes(SamplerCase):
    def assert_cpu_time(self, recording, milliseconds):
        """Time in the kernel is not sampled, and that includes the sampling itself."""
        self.assertGreater(recording.total("", "cpu_ns") / 1e6, 0.4 * milliseconds)
        self.assertLess(recording.total("", "cpu_ns") / 1e6, 1.5 * milliseconds)

    def test_stripped_programs_of_each_layout(self):
        for name, flags in (("pie", ["-pie"]), ("fixed", ["-no-pie"]), ("lld", ["-fuse-ld=lld", "-B/usr/lib/llvm-19/bin"])):
            with self.subTest(name):
                binary = self.compile(name, *flags)
                run("strip", binary, "-o", self.directory / "stripped")
                recording = self.sample(self.directory / "stripped", "plain")
                self.assert_three_to_one(recording, binary, "stripped")
                self.assertGreater(recording.trace_ends()["complete"], 0.6 * recording.trace_ends().total())

    def test_calls_into_libraries_are_followed(self):
        recording = self.sample(self.subject, "plain")
        rounds = sum(recording.entries("subject", symbol(self.subject, name)) for name in ("often", "seldom"))
        self.assertAlmostEqual(recording.entries("libstep", symbol(self.library, "library_step")) / rounds, 1, delta=0.05)
        self.assertTrue(recording.rows("libc.so", "ranges"))
        self.assertTrue(recording.rows("[vdso]", "ranges"))

    def test_threads_and_children_but_no_one_else(self):
        bystander = subprocess.Popen([shutil.copy(self.subject, self.directory / "bystander"), "plain", "5000"])
        self.addCleanup(bystander.wait)
        self.addCleanup(bystander.kill)
        recording = self.sample("sh", "-c", f"{self.subject} threads 100 & {self.subject} plain 100; wait")
        self.assert_cpu_time(recording, 400)
        self.assertEqual(recording.binaries("bystander") + recording.binaries("anneal-sampler"), [])

    def test_processes_shorter_than_the_period(self):
        loop = f"for i in $(seq 300); do {self.subject} plain 2; done"
        recording = self.sample("sh", "-c", loop, options=["--branches", "lookahead", "-F", "300"])
        self.assertGreater(recording.total("subject", "samples") + recording.total("libc.so", "samples"), 50)
        self.assert_three_to_one(recording, self.subject, delta=0.6)

    def test_a_program_that_is_deleted_while_it_runs(self):
        copy = shutil.copy(self.subject, self.directory / "doomed")
        recording = self.sample(build_in_turns(self.directory), "sh", "-c", f"exec 3<{copy}; rm {copy}; exec /proc/self/fd/3 plain")
        self.assert_three_to_one(recording, self.subject, "doomed")

    def test_a_running_process_with_its_children(self):
        replaced = shutil.copy(self.subject, self.directory / "replaced")
        with subprocess.Popen([replaced, "family", "100"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as subject:
            subject.stdout.readline()
            replaced.unlink()
            with following(subject.pid, "-F", HZ, "-o", self.output) as sampler:
                subject.stdin.close()
                sampler.wait()
        self.assertEqual(subject.returncode, 0)
        recording = Recording(self.output)
        self.assertEqual(recording.message["service"], ["replaced"])
        self.assert_cpu_time(recording, 400)

    def test_a_signal_ends_sampling_but_not_the_process(self):
        subject = self.enterContext(subprocess.Popen([self.subject, "plain", "60000"]))
        self.addCleanup(subject.kill)
        with following(subject.pid, "--interval", 1, "-o", self.output) as sampler:
            wait_for_batch(self.output)
            sampler.send_signal(signal.SIGINT)
            sampler.wait()
        self.assertIsNone(subject.poll())
        self.assertGreater(Recording(self.output).total("subject", "samples"), 0)

    def test_it_takes_the_best_source_and_says_which(self):
        for machine, words in (("branches", "taking hardware branch records"), ("plain", "taking plain timer samples")):
            with self.subTest(machine):
                recording = self.sample(self.subject, "plain", options=[], env=os.environ | other_machine(self.directory, machine))
                self.assertIn(words, self.result.stderr)
                self.assertTrue(recording.rows("subject", "points"))
                self.assert_cpu_time(recording, 200)
        self.assertIn("no look-ahead traces: cannot load", self.result.stderr)


unittest.main()
