"""Stacks, jobs and hosts with nothing mocked: a whole-host sampler, limited to a cgroup, and a real server."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from batches import Binary, batch, build_id_of, encode_counts
from harness import SOURCE, run
from server import Server, wait_until
from stack_batches import read_folded

sys.path.append(str(SOURCE / "tests/sampler"))
from sampling import HostSampler, OwnCgroup, favour  # noqa: E402

FLAGS = ["-O2", "-g", "-fomit-frame-pointer", "-Wl,--build-id"]


def share(stacks: dict, text: str) -> float:
    return sum(weight for stack, weight in stacks.items() if text in stack) / sum(stacks.values())


@unittest.skipUnless(os.geteuid() == 0, "loading BPF programs needs root")
class Fleet(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.server = self.enterContext(Server())
        self.cgroup = self.enterContext(OwnCgroup())
        self.built, self.stripped = self.directory / "built", self.directory / "stripped"
        run("gcc", *FLAGS, Path(__file__).with_name("shift.c"), "-o", self.built)
        run("objcopy", "--strip-all", self.built, self.stripped)

    def start_service(self, name: str, program: Path):
        process = subprocess.Popen(self.cgroup.command(program, inside=f"{name}.service"))
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)

    def start_sampler(self, *options):
        own = ["--spool", self.directory / "spool", "--heartbeat", 1, "--cpu-budget", 100]
        favour(self.enterContext(HostSampler(self.cgroup, *own, *options, env=self.server.env)).process.pid)
        wait_until(self.hosts, "the first heartbeat")

    def hosts(self) -> list:
        return self.server.call("GET", "/v1/hosts")["hosts"]

    def stacks(self, *options) -> dict:
        return read_folded(self.server.anneal("stacks", *options, check=False).stdout)

    def profile(self, *options, **run_options) -> dict:
        return json.loads(self.server.anneal("profile", "--json", *options, **run_options).stdout)

    def test_jobs_on_a_dormant_host(self):
        self.start_service("search", self.stripped)
        self.start_service("mail", self.stripped)
        self.start_sampler("--dormant", "--max-frequency", 499)
        job = self.profile("--service", "search", "--seconds", 3, "-F", 5000, "--event", "wall,page-faults,no-such-event")
        (host,) = job["progress"]
        self.assertEqual((host["host"], host["state"], host["frequency"]), (socket.gethostname(), "done", 499))
        self.assertIn("no-such-event", " ".join(host["problems"]))
        self.assertEqual({stack.split(";")[0] for stack in self.stacks()}, {"search"})
        self.assertEqual(sum(event["samples"] for event in self.server.status()["stacks"]), job["samples"])
        self.assertRegex(self.server.anneal("status").stdout, r"\n  off-cpu +[1-9][0-9,]* samples")
        self.assertEqual(share(self.stacks(), "compute"), 0)
        self.assertGreater(share(self.stacks(), "stripped+0x"), 0.5)

        self.server.anneal("register", "search", self.built)
        cpu, wall, faults = (self.stacks("--job", job["id"], "--event", event) for event in ("cpu", "wall", "page-faults"))
        self.assertGreater(share(cpu, "compute;stir"), 0.5)
        self.assertGreater(share(wall, ";main;"), 0.9)  # the rest is before its tables are loaded
        self.assertAlmostEqual(sum(wall.values()) / 1e9, 3, delta=0.6)
        self.assertTrue(any(";main;rest;" in stack and "nanosleep" in stack for stack in wall), wall)
        self.assertGreater(share(faults, "touch_pages"), 0.9)
        self.assertEqual(self.stacks("--event", "no-such-event"), {})

        impossible = self.profile("--all", "--event", "no-such-event", check=False)
        self.assertEqual(impossible["state"], "failed")

        long = self.profile("--service", "mail", "--seconds", 600, "--detach")["id"]
        wait_until(lambda: self.server.call("GET", f"/v1/jobs/{long}")["samples"], "the job's first samples")
        self.assertEqual([host["state"] for host in self.profile("--cancel", long)["progress"]], ["cancelled"])
        self.assertEqual({stack.split(";")[0] for stack in self.stacks("--job", long)}, {"mail"})

    def test_a_baseline_that_uploads_its_binaries(self):
        self.start_service("search", self.built)
        self.start_sampler("--upload-binaries", "--interval", 1, "--frequency", 499, "--label", "regions=eu,us")
        selection = ("--service", "search", "--label", "regions=eu,us", "--host", socket.gethostname())
        wait_until(lambda: any("_start;" in stack and ";main;compute;stir" in stack for stack in self.stacks(*selection)), "named stacks")
        (host,) = wait_until(lambda: [host for host in self.hosts() if host["telemetry"] and host["services"]], "telemetry")
        self.assertEqual((host["mode"], host["services"], host["errors"]), ("continuous", ["search"], []))
        self.assertIn(host["branches"], ("hardware", "lookahead"))
        self.assertTrue(0 < host["telemetry"]["cpu_busy"] <= 1, host)
        self.assertGreater(host["overhead"]["memory_bytes"], 1e6)

    def await_traced_share(self, least: float, most: float):
        """Until that share of some 200 samples on end comes with a trace."""
        seen = []

        def is_reached():
            seen.extend((one["samples"], one["traced"]) for one in self.server.status("search")["sources"] if one["source"] == "lookahead")
            spans = ((seen[-1][0] - samples, seen[-1][1] - traced) for samples, traced in seen)
            return any(samples > 200 and least <= traced / samples <= most for samples, traced in spans)

        wait_until(is_reached, f"between {least} and {most} of the samples to be traced")

    def send_samples(self, count: int):
        counts = encode_counts({(0x1100, 0x1101): count}, {})
        self.server.send(batch(Binary(build_id_of(self.built), count, counts), service="search", source="hardware"))
        self.server.status()

    def test_a_hungry_profile_gets_more_traces_and_a_saturated_one_fewer(self):
        self.server.anneal("register", "search", self.built)
        self.send_samples(1)
        self.start_service("search", self.stripped)
        self.start_sampler("--interval", 1, "--frequency", 999, "--branches", "lookahead")
        self.await_traced_share(0.7, 1)
        self.send_samples(10**7)
        self.server.stop()  # or it would keep its answer for half a minute
        self.server.start()
        self.await_traced_share(0, 0.08)


unittest.main()
