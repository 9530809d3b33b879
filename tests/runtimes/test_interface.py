"""What holds for any runtime, tried with Python: switches, unknown versions, containers, and the way to the server."""

import json
import re
import shutil
import subprocess
import unittest

from batch_file import Recording
from harness import SAMPLER, run
from python_checks import SUBJECT, PythonCase, traceback_of
from sampling import HostSampler, OwnCgroup, favour, following, wait_for_batch
from server import Server, wait_until
from stack_file import COMPLETE, NOT_LOADED, read_batches, stacks_of

BUSY = "def busy():\n for n in range(3000000): pass\nbusy()"


def is_busy(stack) -> bool:
    return traceback_of(stack) == (("busy", "<string>", 2), ("<module>", "<string>", 3))


class OnOneHost(PythonCase):
    def test_the_option_switches_it(self):
        for choice, is_on in ("none", False), ("java,node", False), ("Go, Python", True):
            with self.subTest(choice):
                stacks = self.inside("work", self.run_subject("leaf", 0.2, options=("--runtimes", choice)))
                self.assert_share(stacks, lambda stack: stack.end == COMPLETE and bool(traceback_of(stack)) == is_on, 0.97)
        result = run(SAMPLER, "--runtimes", "pyton", "--", "true", check=False)
        self.assertEqual((result.returncode, "did you mean 'python'?" in result.stderr), (2, True))

    def test_processes_that_are_gone_before_their_samples_are_read(self):
        script = f'for i in $(seq 8); do {self.python} -S -c "$0"; done'
        stacks = [s for s in self.sample("sh", "-c", script, BUSY) if s.end != NOT_LOADED]
        self.assert_share(stacks, is_busy, 0.4)
        self.assert_share(stacks, lambda stack: "[python]" not in str(traceback_of(stack)), 0.99)

    def test_a_thread_that_was_already_asleep(self):
        source = "import sys\ndef wait():\n print(flush=True); sys.stdin.read()\nwait()"
        with subprocess.Popen([self.python, "-c", source], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as subject:
            subject.stdout.readline()
            output = self.directory / "asleep"
            with following(subject.pid, "--off-cpu", "--interval", 1, "-o", output):
                wait_for_batch(output)
        longest = max(stacks_of(read_batches(output), "off-cpu"), key=lambda stack: stack.value)
        self.assertEqual((longest.end, traceback_of(longest)), (COMPLETE, (("wait", "<string>", 3), ("<module>", "<string>", 4))))

    def test_in_a_container(self):
        hidden = self.directory / "hidden"
        hidden.mkdir()
        script = f'mount -t tmpfs none {hidden} && cp {self.python} {hidden} && exec {hidden}/python3 "$@"'
        stacks = self.sample("unshare", "--pid", "--fork", "--mount", "sh", "-c", script, "-", SUBJECT, "leaf", 0.3, env=self.env)
        self.assert_share(self.inside("work", stacks), lambda stack: [f[0] for f in traceback_of(stack)] == ["leaf", "<module>"], 0.97)

    def test_its_native_code_still_gets_branch_records(self):
        stacks = self.run_subject("ping_via_c", 0.4, options=("--branches", "lookahead"))
        self.assert_share(stacks, traceback_of, 0.5)
        start, size = (int(n, 16) for n in re.search(r"(\w+) (\w+) T _PyEval_EvalFrameDefault", run("nm", "-DS", self.python).stdout).groups())
        ranges = Recording(self.directory / "batches").rows("python3", "ranges")
        self.assertGreater(sum(0 <= first - start < size for first, _ in ranges), 50)


class WithAServer(PythonCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.server = cls.enterClassContext(Server())
        cls.env = cls.server.env | cls.env

    def test_an_unknown_version_gives_native_frames_and_a_reason(self):
        future = self.directory / "python-of-the-future"
        shutil.copy(self.python, future)
        address = int(re.search(r"(\w+) R Py_Version", run("nm", "-D", future).stdout)[1], 16)
        start, offset = (int(n, 16) for n in re.search(r" \.rodata +\w+ +(\w+) (\w+)", run("readelf", "-SW", future).stdout).groups())
        with open(future, "r+b") as file:
            file.seek(address - start + offset + 2)
            file.write(bytes([99]))
        stacks = self.inside("work", self.run_subject("leaf", 0.2, python=future))
        self.assert_share(stacks, lambda stack: stack.end == COMPLETE and not traceback_of(stack), 0.97)
        reason = f"{future}: it is Python 3.99, and this sampler reads Python 3.10 to 3.14"
        self.assertIn(reason, self.result.stderr)
        self.assertEqual(self.server.status()["notices"], [])
        self.server.anneal("import", self.directory / "batches")
        self.assertEqual([(notice["text"], notice["hosts"]) for notice in self.server.status()["notices"]], [(reason, 1)])
        self.assertIn(reason, self.server.anneal("status").stdout)

    def test_files_and_lines_reach_pprof(self):
        run(SAMPLER, "-g", "-F", 1000, "--service", "lines", "--", self.in_turns, self.python, SUBJECT, "leaf", 0.3, env=self.env)
        self.server.anneal("stacks", "--service", "lines", "--format", "pprof", "-o", self.directory / "stacks.pprof")
        listing = run("go", "tool", "pprof", "-raw", "-symbolize=none", self.directory / "stacks.pprof").stdout
        line = SUBJECT.read_text().splitlines().index("    native.work(here())") + 1
        self.assertRegex(listing, rf"leaf.* {SUBJECT}:{line}\b")
        self.assertIn("[python]", listing)

    def test_a_job_switches_it(self):
        def has_python_frames(*options) -> bool:
            job = json.loads(self.server.anneal("profile", "--service", "shop", "--seconds", 1, "-F", 500, "--json", *options).stdout)
            folded = self.server.anneal("stacks", "--job", job["id"], "--format", "folded").stdout
            self.assertIn("native.so", folded)
            return ";leaf (programs/subject.py);" in folded

        with OwnCgroup() as cgroup:
            command = cgroup.command(self.python, SUBJECT, "leaf", 600, inside="shop.service")
            self.addCleanup(self.enterContext(subprocess.Popen(command, env=self.env)).kill)
            options = "--heartbeat", 1, "--cpu-budget", 100, "--spool", self.directory / "spool"
            with HostSampler(cgroup, *options, "--runtimes", "python", env=self.env) as sampler:
                favour(sampler.process.pid)
                wait_until(lambda: "shop" in self.server.anneal("hosts", "--json").stdout, "the service to be seen")
                self.assertFalse(has_python_frames("--runtimes", "java"))
                self.assertTrue(has_python_frames())
            self.server.sql("UPDATE samplers SET silent_at = now()")  # or the next job would wait for this one too
            with HostSampler(cgroup, *options, "--runtimes", "go", env=self.env):
                wait_until(lambda: self.server.sql("SELECT count(*) FROM samplers WHERE services ? 'shop'") == "2", "the next sampler")
                self.assertFalse(has_python_frames("--runtimes", "python"))
        result = self.server.anneal("profile", "--all", "--runtimes", "jav", check=False)
        self.assertIn("did you mean 'java'?", result.stderr)


unittest.main()
