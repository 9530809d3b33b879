"""A whole-host sampler does what its server says, within the host's limits, and outlasts the server's absence."""

import contextlib
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import SAMPLER, run
from mock_server import MockServer
from sampling import HostSampler, OwnCgroup, StacksCase, favour, other_machine
from server import wait_until
from stack_file import Batch, build_id, length_ns, stacks_of, total


class Orders(StacksCase):
    def setUp(self):
        self.cgroup, self.server = self.enterContext(OwnCgroup()), self.enterContext(MockServer())
        self.spool = Path(tempfile.mkdtemp(dir=self.directory))

    @contextlib.contextmanager
    def sampler(self, *options, env=None, **more):
        own = ["--heartbeat", 1, "--cpu-budget", 100, "--spool", self.spool]
        with HostSampler(self.cgroup, *own, *options, env=self.server.env | (env or {}), **more) as sampler:
            favour(sampler.process.pid)
            yield sampler

    def start_service(self, name, mode="waits"):
        process = self.enterContext(subprocess.Popen(self.cgroup.command(self.subject, mode, 60000, inside=f"{name}.service"), stdout=subprocess.DEVNULL))
        self.addCleanup(process.kill)

    def await_job(self, number, state):
        return wait_until(lambda: self.server.job(number, state), f"job {number} to be {state}")

    def batches(self):
        return [Batch(frame) for frame in self.server.batches]

    def sample_with_appetite(self, appetite, *options, **more):
        """The subject's batch. The report of a job that selects nothing shows that the reply has been obeyed."""
        idle = {"id": 1, "seconds": 600, "services": ["none"]}
        self.server.reply = {"branches": [{"build_id": build_id(self.subject), "appetite": appetite}], "jobs": [idle]}
        self.server.batches.clear()
        self.server.heartbeats.clear()
        with self.sampler(*options, **more) as sampler, sampler.in_turns():
            self.await_job(1, "running")
            run(*self.cgroup.command(self.subject, "burn", 600, inside="shop.service"))
        (batch,) = [batch for batch in self.batches() if batch.service == "shop"]
        return batch

    def test_a_dormant_host_runs_a_job_within_its_limits(self):
        self.start_service("shop")
        self.start_service("other")
        job = {"id": 7, "seconds": 600, "frequency": 5000, "services": ["shop"], "profilers": ["cpu", "off-cpu"], "events": ["no-such-event"]}
        with self.sampler("--dormant", "--max-frequency", 500, "--max-seconds", 1) as sampler:
            wait_until(lambda: self.server.heartbeats, "a heartbeat")
            self.assertEqual(sampler.bpf_objects(), set())
            self.server.reply = {"jobs": [job, {"id": 8, "seconds": 9, "events": ["no-such-event"]}]}
            done = self.await_job(7, "done")
            batches = self.batches()
            self.assertEqual(sampler.bpf_objects(), set())
            self.assertIn("no-such-event", self.await_job(8, "failed")["problems"][-1])
        self.assertEqual(sampler.last_log.count("job 7 runs"), 1)
        self.assertEqual((done["frequency"], done["seconds"], len(done["problems"])), (500, 1, 3))
        self.assertEqual({(batch.service, 7 in batch.jobs) for batch in batches if batch.events}, {("shop", True)})
        stacks = stacks_of(batches) + stacks_of(batches, "off-cpu")
        self.assertEqual(done["samples"], total(stacks))
        elapsed = length_ns(batch for batch in batches if batch.events)
        self.assertTrue(1 <= elapsed / 1e9 < 3, elapsed)
        self.assertAlmostEqual(total(stacks, "value") / elapsed, 1, delta=0.2)

    def test_a_service_that_sleeps_through_jobs_is_timed_once(self):
        for name in ("shop", "other", "unselected"):
            self.start_service(name, "asleep")
        first = {"id": 1, "seconds": 600, "services": ["shop"], "profilers": ["off-cpu"]}
        self.server.reply = {"jobs": [first]}
        with self.sampler("--dormant"):
            self.await_job(1, "running")
            self.server.reply = {"jobs": [first, first | {"id": 2, "seconds": 1, "services": ["shop", "other"]}]}
            self.await_job(2, "done")
        for name in ("shop", "other"):
            own = [batch for batch in self.batches() if batch.service == name and batch.jobs]
            self.assertAlmostEqual(total(stacks_of(own, "off-cpu"), "value") / length_ns(own), 2, delta=0.1)  # it has two threads
        self.assertEqual(stacks_of(self.batches(), "off-cpu", "unselected"), [])

    def test_a_job_raises_one_services_rate_until_it_is_cancelled(self):
        self.start_service("shop", "burn")
        self.start_service("other", "burn")
        self.server.reply = {"jobs": [{"id": 1, "seconds": 600, "frequency": 990, "labels": {"cgroup": f"{self.cgroup.path}/shop.service"}}]}
        with self.sampler():
            wait_until(lambda: any(job["samples"] > 100 for beat in self.server.heartbeats for job in beat["jobs"]), "progress")
            self.server.reply = {}
            self.await_job(1, "cancelled")
        periods = lambda batches: {stack.value // stack.samples // 100000 for stack in stacks_of(batches)}
        self.assertEqual(periods(batch for batch in self.batches() if batch.jobs), {10})
        self.assertIn(101, periods(batch for batch in self.batches() if batch.service == "other"))
        self.assertLessEqual({"shop", "other"}, set(self.server.heartbeats[-1]["services"]))

    def test_a_job_ends_without_the_server_and_its_batches_survive_a_kill(self):
        self.start_service("shop")
        self.server.reply, self.server.takes_batches = {"jobs": [{"id": 1, "seconds": 1}]}, False
        with self.sampler("--dormant") as sampler:
            self.await_job(1, "running")
            self.server.is_down = True
            wait_until(lambda: "job 1: done" in sampler.log and not sampler.bpf_objects(), "the job to end")
            sampler.process.kill()
        kept = [path.read_bytes() for path in sorted(self.spool.iterdir())]
        self.server.reply, self.server.takes_batches = {}, True
        with self.sampler("--dormant") as sampler:
            wait_until(lambda: "no heartbeat" in sampler.log, "a failed heartbeat")
            self.server.is_down = False
            wait_until(lambda: not any(self.spool.iterdir()), "the spool to empty")
        self.assertEqual(self.server.batches, kept)
        self.assertTrue(stacks_of(self.batches(), service="shop"))

    def test_appetite_changes_how_many_samples_are_traced(self):
        for appetite, share, delta in ((4, 1, 0.1), (0.125, 1 / 32, 0.015)):
            with self.subTest(appetite):
                batch = self.sample_with_appetite(appetite, "-F", 2000, "--branches", "lookahead")
                (own,) = [one for one in batch.message["binaries"] if one["path"] == [str(self.subject)]]
                self.assertAlmostEqual(own["traced"][0] / own["samples"][0], share, delta=delta)

    def test_hunger_raises_the_rate_of_hardware_records_within_the_limit(self):
        batch = self.sample_with_appetite(4, "-F", 1987, "--max-frequency", 4999, env=other_machine(self.directory, "branches"))
        self.assertAlmostEqual(batch.message["samples_taken"][0] / total(batch.events["cpu"]), 2, delta=0.4)
        sampled_ns = sum(binary.get("cpu_ns", [0])[0] for binary in batch.message["binaries"])
        self.assertAlmostEqual(sampled_ns / total(batch.events["cpu"], "value"), 1, delta=0.25)

    def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(self):
        self.start_service("shop")
        self.server.retry_after, refusals = 2, self.server.refusals
        paths = "/v1/batches", "/v1/heartbeats"
        with self.sampler("--interval", 1, "--branches", "off"):
            wait_until(lambda: all(len(refusals.get(path, [])) > 1 for path in paths), "second tries")
            self.server.retry_after = 0
        self.assertTrue(all(refusals[path][1] - refusals[path][0] >= 2 for path in paths), refusals)
        self.assertTrue(stacks_of(self.batches(), service="shop"))

    def test_on_a_full_disk_batches_wait_in_memory(self):
        self.start_service("shop")
        self.server.is_down = True
        fill = f'mount -t tmpfs -o size=8k none {self.spool} && head -c 8192 /dev/zero > {self.spool}/filler && exec "$@"'
        with self.sampler("--interval", 1, "--branches", "off", program=["unshare", "--mount", "sh", "-c", fill, "-", SAMPLER]) as sampler:
            wait_until(lambda: "No space left" in sampler.log, "the disk to refuse a batch")
            self.server.is_down = False
            wait_until(lambda: self.server.heartbeats and len(self.server.batches) > 2, "a later window")
        self.assertEqual({beat["spool"]["dropped"] for beat in self.server.heartbeats}, {0})
        self.assertIn(f" {total(stacks_of(self.batches()))} stacks:", sampler.last_log)

    def test_binaries_go_only_by_consent_and_once(self):
        self.start_service("shop")
        self.server.reply = {"upload": [build_id(self.subject), "00" * 20]}
        for options, expected in (([], []), (["--upload-binaries"], [(f"/v1/host-binaries/{build_id(self.subject)}", self.subject.read_bytes())])):
            self.server.heartbeats.clear()
            with self.sampler("-F", 999, *options):
                wait_until(lambda: len(self.server.uploads) >= len(expected) and len(self.server.heartbeats) > 2, "three heartbeats")
            self.assertEqual(self.server.uploads, expected)
            self.assertEqual(any("binaries" in beat for beat in self.server.heartbeats), bool(options))


unittest.main()
