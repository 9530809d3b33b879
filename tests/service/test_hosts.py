"""Heartbeats, jobs, telemetry and hosts' binaries, with samplers that the tests play."""

import json
import os
import signal
import subprocess
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

from batches import batch
from fixtures import Build
from harness import ANNEAL
from server import wait_until
from stack_batches import telemetry_batch
from stack_fixtures import StacksTest, frame


class Sampler:
    def __init__(self, server, host, token=None, **members):
        self.server, self.token = server, token
        self.members = {"sampler": os.urandom(8).hex(), "host": host, "mode": "continuous", "interval": 60} | members
        self.reply = self.beat()

    def beat(self, **members) -> dict:
        return self.server.call("POST", "/v1/heartbeats", self.members | members, token=self.token)

    def jobs(self, *reports) -> list:
        return [job["id"] for job in self.beat(jobs=reports)["jobs"]]

    def upload(self, build_id, path):
        return self.server.request("PUT", f"/v1/host-binaries/{build_id}", path.read_bytes(), token=self.token)


class Hosts(StacksTest):
    def setUp(self):
        super().setUp()
        self.server.sql("TRUNCATE samplers")

    def sampler(self, host, **members) -> Sampler:
        return Sampler(self.server, host, **members)

    def start(self, *options, **run_options) -> dict:
        return json.loads(self.server.anneal("profile", "--detach", "--json", *options, **run_options).stdout)

    def states(self, job) -> tuple:
        report = self.server.call("GET", f"/v1/jobs/{job}")
        return report["state"], *(host["state"] for host in report["progress"])

    def silence(self, host):
        self.server.sql(f"UPDATE samplers SET silent_at = now() WHERE host = '{host}'")

    # Jobs

    def test_a_job_goes_to_the_hosts_that_it_selects(self):
        self.sampler("eu1", labels={"region": "eu"}, services=["search"]).beat(services=[])
        self.sampler("eu2", labels={"region": "eu"}, services=["mail"])
        self.sampler("us1", labels={"region": "us"}, services=["search"])
        self.sampler("idle", mode="dormant")
        self.sampler("gone", services=["search"])
        self.silence("gone")
        for options, hosts in {
            "--service search": "eu1 idle us1",
            "--service search --label region=eu": "eu1",
            "--service new --label region=eu": "eu1 eu2",
            "--service search --host eu2,us1": "eu2 us1",
            "--label container=c0ffee --service mail": "eu2 idle",
            "--all": "eu1 eu2 idle us1",
        }.items():
            self.assertEqual([host["host"] for host in self.start(*options.split())["progress"]], hosts.split(), options)
        self.assertRefused(self.refused("profile", "--host", "eu1,gone"), "'gone' is sending no heartbeats")
        self.assertRefused(self.refused("profile", "--label", "region=mars"), "selects no host")

    def test_a_job_from_start_to_end(self):
        big, small = self.sampler("big"), self.sampler("small")
        job = self.start("--service", "s", "--label", "user=me", "--seconds", 5, "-F", 499, "-e", "wall,cycles", "--profiler", "branches")["id"]
        self.assertEqual(self.states(job), ("running", "waiting", "waiting"))
        order = {"id": job, "seconds": 5, "frequency": 499, "services": ["s"], "labels": {"user": "me"},
                 "events": ["cycles"], "profilers": ["branches", "cpu", "off-cpu"]}  # fmt: skip
        for _ in "a reply that was lost", "is given again":
            self.assertEqual(big.beat(), {"jobs": [order], "interval": 2, "branches": [], "upload": []})
        self.assertEqual(big.jobs({"id": job, "state": "running", "samples": 10}), [job])
        self.assertEqual(self.states(job), ("running", "running", "waiting"))
        self.assertEqual(big.jobs({"id": job, "state": "done", "samples": 1200, "elapsed": 5}), [])
        self.assertEqual(small.jobs({"id": job, "state": "done", "samples": 34, "problems": ["cycles: no PMU\x1b"]}), [])
        self.assertNotIn("interval", big.beat())
        report = self.server.anneal("profile", "--follow", job)
        self.assertRegex(report.stdout, r"done: .* 1,234 samples\n  big +done +5 s +1,200 samples\n  small .*\n    cycles: no PMU\\x1b\n$")
        self.assertIn(f"anneal stacks --job {job} --event wall", report.stderr)
        self.assertTrue(self.server.anneal("profile", "--list").stdout.startswith(f"Job {job}, done"))

    def test_cancelling(self):
        early, late = self.sampler("early"), self.sampler("late")
        job = self.start("--all")["id"]
        running = {"id": job, "state": "running"}
        self.assertEqual(early.jobs(running), [job])
        other = self.with_token(self.token("owner", "other", ["*"]))
        self.assertRefused(self.refused("profile", "--cancel", job, env=other), "another owner's")
        self.assertEqual(self.start("--cancel", job)["state"], "cancelling")
        self.assertEqual((early.jobs(running), late.jobs()), ([], []))
        early.jobs({"id": job, "state": "cancelled"})
        self.assertEqual(self.states(job), ("cancelled",) * 3)

    def test_an_interrupt_cancels(self):
        sampler = self.sampler("host")
        command = subprocess.Popen([ANNEAL, "profile", "--all"], env=self.server.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        with command:
            self.assertIn("host waiting", command.stderr.readline())
            command.send_signal(signal.SIGINT)
            self.assertIn("cancelled: cpu of everything", command.communicate(timeout=60)[0])
        self.assertEqual(sampler.jobs(), [])

    def test_a_host_that_vanishes_holds_up_no_job_and_starts_none_late(self):
        sampler = self.sampler("host")
        job = self.start("--all")["id"]
        self.silence("host")
        self.assertEqual(self.states(job), ("failed", "lost"))
        self.server.sql(f"UPDATE order_hosts SET start_by = now() WHERE order_id = {job}")
        self.assertEqual(sampler.jobs(), [])
        result = self.refused("profile", "--follow", job)
        self.assertIn("did not take up the job in time", result.stdout)
        self.assertRefused(result, "failed on every host")

    def test_malformed_jobs(self):
        self.sampler("host")
        for job in ({"seconds": 0}, {"frequency": 10**6}, {"seconds": "5"}, {"service": "s"}, {"services": "s"}, {"hosts": [1]},
                    {"labels": {"a": 1}}, {"profilers": ["gpu"]}, {"events": list("abcde")}, {"services": [""]}):  # fmt: skip
            self.assertEqual(self.server.request("POST", "/v1/jobs", job).status, 400, job)
        self.assertRefused(self.refused("profile", "--seconds", 5), "selects nothing", status=2)
        self.assertRefused(self.refused("profile", "--list", "--host", "a"), "either", status=2)
        self.assertRefused(self.refused("profile", "--follow", 10**9), "no job")

    def test_hungry_and_saturated_profiles(self):
        hungry, fed, saturated, unregistered = self.registered(), self.registered(), self.registered(), Build()
        ready = self.server.status(self.name)["profile"]["traced_when_ready"]
        samples = {hungry: ready // 2, fed: ready * 2, saturated: ready * 16, unregistered: 1}
        self.server.send(batch(*(build.running({"day": count}) for build, count in samples.items()), service=self.name))
        self.server.status()
        branches = self.sampler("host", services=[self.name]).reply["branches"]
        self.assertEqual({each["build_id"]: each["appetite"] for each in branches}, {hungry.id: 4, saturated.id: 0.25})
        self.assertEqual(self.sampler("other", services=["other"]).reply["branches"], [])
        self.assertEqual(self.sampler("both", services=["new", self.name, self.name]).reply["branches"], branches)

    def test_a_job_starts_at_the_next_heartbeat_on_any_replica(self):
        with self.server.replica() as replica:
            sampler = Sampler(replica, "host")
            for _ in range(3):
                self.assertEqual(sampler.jobs(), [])
                job = self.start("--all")["id"]
                self.assertEqual(sampler.jobs(), [job])
                sampler.jobs({"id": job, "state": "done"})

    def test_unchanged_heartbeats_keep_a_host_and_its_services_alive(self):
        sampler = self.sampler("host", services=["gone", "stays"])
        sampler.members["services"] = ["stays"]
        sampler.beat()
        self.silence("host")
        sampler.beat(overhead={"memory_bytes": 7})
        (host,) = self.server.call("GET", "/v1/hosts")["hosts"]
        self.assertEqual((host["is_live"], host["overhead"]["memory_bytes"]), (True, 7))
        self.server.sql("""UPDATE samplers SET last_at = now() - interval '1 hour', services = '{"gone": 1, "stays": 1}'""")
        sampler.beat()
        self.assertEqual(self.server.sql("SELECT jsonb_object_keys(services) FROM samplers"), "stays")

    # Hosts

    def test_the_list_of_hosts(self):
        self.sampler("web1", version="before its restart")
        self.sampler("web2")
        self.silence("web1")
        self.silence("web2")
        overhead = {"cpu_percent": 0.25, "memory_bytes": 42e6}
        self.sampler("web1", branches="lookahead", overhead=overhead, errors=["map\nfull"], cpu_model="Model 9", services=["a", "b"])
        self.server.send(telemetry_batch({"cpu_busy": 0.1}, host="web1", at=time.time() - 600))
        self.server.send(telemetry_batch({"cpu_busy": 0.5, "cpu_steal": 0.01, "ipc": 1.5}, host="web1"))
        lines = [" ".join(line.split()) for line in self.server.anneal("hosts").stdout.splitlines()]
        self.assertEqual(len(lines), 4)
        self.assertRegex(lines[1], r"^web1 continuous \d+ s ago lookahead 0.25% 42 MB 50.0% 1.0% 1.50$")
        self.assertEqual(lines[2], r"error: map\x0afull")
        self.assertRegex(lines[3], r"^web2 silent .* - - -$")
        self.assertRegex(self.server.anneal("hosts", "web1").stdout, r"(?s)Model 9.*Services  a, b\n.*ipc +1.50")
        self.assertRegex(self.server.anneal("hosts", "web1", "--since", "1h").stdout, r"^\S+  cpu_busy 10.0%\n.*cpu_busy 50.0%.*\n$")
        self.assertEqual(len(self.server.call("GET", "/v1/telemetry?host=web1&since=5m")["telemetry"]), 1)
        self.assertRefused(self.refused("hosts", "web3"), "no host 'web3'")

    def test_a_heartbeat_of_the_wrong_shape_harms_no_report(self):
        sampler = self.sampler("host")
        job = self.start("--all")["id"]
        for junk in None, -1, 1e300, "text", [[]], {"a": {}}:
            members = dict.fromkeys(["labels", "services", "interval", "overhead", "errors", "cpus", "mode", "newer"], junk)
            sampler.beat(**members, jobs=[{"id": job, "state": "running", "samples": junk, "problems": junk}])
            self.assertEqual(self.states(job), ("running", "running"))
            self.assertIn("host", self.server.anneal("hosts", "host").stdout)
        for members in {"host": ""}, {"sampler": "x" * 256}, {"jobs": [{"id": job, "state": "waiting"}]}:
            self.assertEqual(self.server.request("POST", "/v1/heartbeats", sampler.members | members).status, 400)

    # Binaries

    def test_a_binary_is_uploaded_once_and_names_stacks_only(self):
        build, known = Build(), self.registered()
        self.send({(frame(build, "day"),): 1})
        with ThreadPoolExecutor(8) as pool:
            samplers = list(pool.map(lambda number: self.sampler(f"h{number}", binaries=[known.id, build.id]), range(8)))
        (asked,) = [sampler for sampler in samplers if sampler.reply["upload"]]
        self.assertEqual(asked.reply["upload"], [build.id])
        self.assertEqual([json.loads(asked.upload(build.id, build.path).data)["stored"] for _ in range(2)], [True, False])
        self.server.sql("UPDATE host_binaries SET ask_at = now()")
        self.assertEqual(samplers[0].beat()["upload"], [])
        self.assertEqual(self.folded(), {"day": 1})

        for method, path in ("GET", f"/buildid/{build.id}/debuginfo"), ("GET", f"/buildid/{build.id}/executable"), ("POST", f"/v1/symbolize?build_id={build.id}"):
            self.assertEqual(self.server.request(method, path).status, 404, path)
        self.assertIsNone(self.server.call("PUT", f"/v1/binaries/{self.name}/builds/{build.id}", {})["flavor"])
        self.assertNotIn("day", self.stacks(env=self.with_token(self.token("viewer", "other", ["*"]))).stdout)

    def test_a_hosts_file_never_replaces_an_owners(self):
        build = Build()
        self.send({(frame(build, "day"),): 1})
        sampler = self.sampler("host", token=self.token("sampler", "default"), binaries=[build.id])
        owners = build.copy("--strip-debug", "--redefine-sym", "day=owners_day")
        self.refused("register", self.name, owners)
        self.assertEqual(sampler.upload(build.id, build.path).status, 200)
        self.assertEqual(self.folded(), {"owners_day": 1})
        self.assertEqual(self.server.request("GET", f"/buildid/{build.id}/executable").data, owners.read_bytes())

    def test_wrong_and_unasked_files_are_refused_and_another_host_is_asked(self):
        build, other = Build(), Build()
        first, second = (self.sampler(host, binaries=[build.id]) for host in ("first", "second"))
        (self.directory / "junk").write_bytes(b"\x7fELF" + os.urandom(999))
        statuses = [first.upload(*upload).status for upload in ((other.id, other.path), (build.id, other.path), (build.id, self.directory / "junk"))]
        self.assertEqual(statuses, [409, 422, 422])
        self.assertEqual(second.reply["upload"], [])
        self.server.sql("UPDATE host_binaries SET ask_at = now()")
        self.assertEqual(second.beat()["upload"], [build.id])

    def test_old_binaries_and_hosts_are_forgotten(self):
        build = Build()
        self.sampler("host", binaries=[build.id]).upload(build.id, build.path)
        folder = self.server.data / "blobs" / self.server.sql(f"SELECT folder FROM debug_sets WHERE build_id = '{build.id}'")
        self.assertTrue((folder / "0").exists())
        self.server.hurry(f"""UPDATE host_binaries SET seen_at = now() - interval '36 days' WHERE build_id = '{build.id}';
                              UPDATE samplers SET last_at = now() - interval '36 days';
                              UPDATE jobs SET run_at = now() WHERE kind = 'sweep'""")
        wait_until(lambda: not self.server.call("GET", "/v1/hosts")["hosts"], "the sweep")
        self.assertFalse(folder.exists())


unittest.main()
