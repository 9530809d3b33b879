"""The sampler measures work for a real server. A request of programs/worker.c takes 1 ms of CPU time."""

import contextlib
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from batches import build_id_of
from harness import SAMPLER, run
from mock_server import MockServer
from sampling import PROGRAMS, HostSampler, OwnCgroup, symbol
from server import Server, wait_until

QUICK = ["--interval", "1", "--branches", "off"]
GOOD = 'requests_total{code!="500"}'


@unittest.skipUnless(os.geteuid() == 0, "loading BPF programs needs root")
class Work(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(Server())

    def setUp(self):
        self.name = self._testMethodName
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.worker, self.stripped, self.log = (self.directory / name for name in ("worker", "stripped", "log"))
        run("gcc", "-O2", "-g", f"-Wl,--build-id=0x{os.urandom(20).hex()}", PROGRAMS / "worker.c", "-o", self.worker)
        run("strip", self.worker, "-o", self.stripped)
        self.id = build_id_of(self.worker)
        self.server.anneal("register", self.name, self.worker)

    @contextlib.contextmanager
    def running(self, *command, env=None):
        with open(self.log, "a") as log, subprocess.Popen(map(str, command), env=env or self.server.env, stdout=subprocess.PIPE, stderr=log) as process:
            try:
                yield process
            finally:
                process.terminate()

    def work(self, *options, **run_options):
        return self.server.anneal("work", self.name, *options, **run_options)

    def measured(self, column="work", least_seconds=0.2):
        """CPU seconds and that column, once there is enough."""
        query = f"SELECT sum(cpu_seconds), sum({column}) FROM work_periods WHERE build_id = '{self.id}' HAVING sum(cpu_seconds) > {least_seconds}"
        return map(float, wait_until(lambda: self.server.sql(query), "a reading", seconds=90).split("|"))

    def assert_a_millisecond_each(self):
        """A sampler that is held up between reading the CPU time and the counter skews one reading, and the next undoes it."""
        for least_seconds in 0.2, 0.6, 1.5, 4:
            seconds, work = self.measured(least_seconds=least_seconds)
            if abs(1000 * seconds / work - 1) < 0.15:
                return
        self.fail(f"{work} requests took {seconds} s")

    def problem(self):
        return wait_until(lambda: self.server.call("GET", f"/v1/gains/{self.name}/work")["work"]["problems"], "a problem")[0]["problem"]

    def test_calls_in_short_stripped_processes(self):
        self.work("--function", "handle", "--max-cost", "5")
        with self.running(SAMPLER, *QUICK, "--", "sh", "-c", f"while {self.stripped} 100; do :; done"):
            self.assert_a_millisecond_each()
        seconds, probing = self.measured("probing_seconds")
        self.assertTrue(0 < probing < 0.05 * seconds)

    def test_calls_with_the_sampler_started_by_a_loader_as_in_its_tarball(self):
        self.work("--function", "handle", "--max-cost", "5")
        with self.running("/lib64/ld-linux-x86-64.so.2", SAMPLER, *QUICK, "--", "sh", "-c", f"while {self.stripped} 100; do :; done"):
            self.assert_a_millisecond_each()

    def test_look_ahead_goes_on_while_calls_are_counted(self):
        def samples():
            return [self.server.status(self.name)["profile"][key] for key in ("received", "traced")]

        self.work("--function", "step")  # whose first instruction the kernel cannot emulate
        with self.running(self.stripped, "serve") as worker:
            with self.running(SAMPLER, "--interval", 1, "--branches", "lookahead", "-F", 999, "--pid", worker.pid):
                wait_until(lambda: "[uprobes]" in Path(f"/proc/{worker.pid}/maps").read_text(), "the first counted call")
                self.problem()
                before, traced_before = samples()
                wait_until(lambda: samples()[0] > before + 200, "more samples")
                after, traced = samples()
        self.assertGreater(traced - traced_before, (after - before) / 10)

    def test_a_hot_function_is_let_go(self):
        self.work("--function", "step")
        with self.running(self.stripped, "serve") as worker, self.running(SAMPLER, *QUICK, "--pid", worker.pid):
            self.assertRegex(self.problem(), r"counting calls took [\d.]+% .* may take 1%")
            base = int(Path(f"/proc/{worker.pid}/maps").read_text().partition("-")[0], 16)
            with open(f"/proc/{worker.pid}/mem", "rb", buffering=0) as memory:
                memory.seek(base + symbol(self.worker, "step"))
                self.assertNotEqual(memory.read(1), b"\xcc")

    def test_functions_that_cannot_be_counted(self):
        for function, phrase in ("steps", "steps is inlined in handle"), ("handel", "did you mean 'handle'"):
            self.assertIn(phrase, self.work("--function", function, check=False).stderr)

    def test_no_uprobe_goes_inside_an_instruction(self):
        with MockServer() as mock:
            mock.meters = [{"id": 1, "build_id": self.id, "kind": "function", "address": symbol(self.worker, "step") + 1, "max_cost": 0.01}]
            with self.running(SAMPLER, *QUICK, "--", self.stripped, "serve", env=mock.env):
                self.assertIn("shows no function", wait_until(lambda: mock.readings, "a reading")[0]["problem"])

    def test_a_metric_in_a_network_namespace(self):
        command = ["unshare", "--net", "sh", "-c", f"ip link set lo up && exec {self.stripped} serve"]
        with self.running(*command) as worker:
            self.work("--metric", GOOD, "--port", int(worker.stdout.readline()))
            with self.running(SAMPLER, *QUICK, "--pid", worker.pid):
                self.assert_a_millisecond_each()

    def test_only_the_service_itself_is_scraped(self):
        other = self.directory / "other"
        run("gcc", "-O1", PROGRAMS / "worker.c", "-o", other)
        with self.running(other, "serve") as bystander, self.running(SAMPLER, *QUICK, "--", self.stripped, "serve"):
            self.work("--metric", GOOD, "--port", int(bystander.stdout.readline()))
            self.assertIn("no process of the build listens", self.problem())
        self.assertNotIn("GET", self.log.read_text())

    def test_only_the_host_allows_another_path(self):
        with self.running(self.stripped, "serve") as worker:
            self.work("--metric", GOOD, "--port", int(worker.stdout.readline()), "--path", "/stats")
            with self.running(SAMPLER, *QUICK, "--pid", worker.pid):
                self.assertIn("--metrics-path", self.problem())
            self.assertNotIn("GET", self.log.read_text())
            with self.running(SAMPLER, *QUICK, "--metrics-path", "/stats", "--pid", worker.pid):
                self.assert_a_millisecond_each()
        self.assertIn("GET /stats", self.log.read_text())
        self.assertNotIn("not counted", self.work().stdout)

    def test_a_dormant_host_gives_cpu_time_for_pushed_work(self):
        self.work("--pushed")
        with OwnCgroup() as cgroup, self.running(*cgroup.command(self.stripped, "serve", inside="inner")):
            with HostSampler(cgroup, *QUICK, "--dormant", "--spool", self.directory / "spool", env=self.server.env):
                self.assertEqual(list(self.measured("(holds <> 'cpu')::int"))[1], 0)


unittest.main()
