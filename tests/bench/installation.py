"""A server with some of everything in it, of which every quantity is a multiple of one scale."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from batches import SAMPLE_NS, build_id_of
from bench_server import HOUR, another_build, hot_code, large_program
from harness import run
from server import Server
from stack_batches import Native, encode_stacks, stack_batch, telemetry_batch

NAME = "search"
# Each is multiplied by the scale.
QUANTITIES = {
    "MB of code": 2, "hot functions": 300, "hosts": 100, "services": 3, "distinct stacks": 3000, "names": 20, "releases of one name": 30,
    "versions": 4, "tokens": 50, "jobs": 5, "minutes of telemetry": 144, "benchmark runs": 100, "addresses": 10_000, "recorded traces": 5000,
}  # fmt: skip
BUILDS_OF_OTHER_NAMES, STACKS_IN_A_BATCH, KINDS_OF_BATCH, HOURS = 10, 500, 20, 3


def in_parallel(work, items) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, items))


class Installation:
    def __init__(self, server: Server, scale: int):
        self.server, self.directory, self.chance = server, server.scratch, random.Random(scale)
        self.sizes = {what: scale * count for what, count in QUANTITIES.items()}
        self.program = large_program(4 * self.sizes["MB of code"])
        self.build_id = build_id_of(self.program)
        symbols = (line.split() for line in run("nm", "--defined-only", self.program).stdout.splitlines() if " T unit" in line)
        self.functions = [int(words[0], 16) for words in symbols]
        self.variants = hot_code(self.program, self.sizes["hot functions"], 4)
        self.hosts = [f"host{number}" for number in range(self.sizes["hosts"])]

    def fill(self) -> "Installation":
        self.register()
        self.send_samples()
        self.send_work()
        self.versions = [self.new_version() for _ in range(self.sizes["versions"])]
        for number in range(self.sizes["tokens"]):
            self.server.new_token("viewer", f"team{number // 10}")
        self.beat_all()
        self.jobs = [self.server.call("POST", "/v1/jobs", {"seconds": 30})["id"] for _ in range(self.sizes["jobs"])]
        self.server.roll_up(600)
        return self

    def new_build(self) -> Path:
        return another_build(self.program, self.directory)

    def register(self) -> None:
        """Of one name's releases, the last two have files and samples."""
        self.others = {f"tool{number}": [os.urandom(20).hex() for _ in range(BUILDS_OF_OTHER_NAMES)] for number in range(self.sizes["names"])}
        self.others[NAME] = [os.urandom(20).hex() for _ in range(self.sizes["releases of one name"] - 2)]

        def add(name: str) -> None:
            for number, build_id in enumerate(self.others[name]):
                self.server.call("PUT", f"/v1/binaries/{name}/builds/{build_id}", {"release": f"0.{number}", "revision": f"r{number}", "profile": "none"})

        in_parallel(add, self.others)
        self.old_id = build_id_of(old := self.new_build())
        self.server.anneal("register", NAME, old, "--release", "1.0", "--revision", "c0ffee", "--profile", "none")
        self.server.anneal("register", NAME, self.program, "--release", "1.1", "--revision", "decaf", "--profile", "none")
        for release in "1.0", "1.1":
            self.server.anneal("report", NAME, "--release", release, self.benchmark_file())

    def benchmark_file(self) -> Path:
        path = self.directory / "runs.csv"
        path.write_text("benchmark,seconds\n" + "".join(f"case{run % 10},{self.chance.gauss(1, 0.02)}\n" for run in range(self.sizes["benchmark runs"])))
        return path

    def make_windows(self) -> list[bytes]:
        frames = [Native(self.build_id, self.chance.choice(self.functions) + 40) for _ in range(self.sizes["distinct stacks"] // 3)]
        stacks = [tuple(frames[:8])]
        while len(stacks) < self.sizes["distinct stacks"]:
            stacks.append(self.chance.choice(stacks)[: self.chance.randint(3, 30)] + tuple(self.chance.choices(frames, k=self.chance.randint(1, 5))))
        kinds = max(KINDS_OF_BATCH, 2 * len(stacks) // STACKS_IN_A_BATCH)
        return [encode_stacks({"cpu": dict.fromkeys(self.chance.choices(stacks, k=STACKS_IN_A_BATCH), SAMPLE_NS)}) for _ in range(kinds)]

    def batch(self, host: int, age: float = 0) -> bytes:
        """A third of the hosts run the first service, whatever the scale."""
        service = f"service{host % self.sizes['services']}" if host % 3 else NAME
        counts = replace(self.chance.choice(self.variants), build_id=self.old_id if host % 2 else self.build_id)
        tool = replace(self.variants[0], build_id=self.others[f"tool{host % self.sizes['names']}"][-1], samples=100, counts=b"")
        details = {"host": self.hosts[host], "service": service, "labels": {"zone": f"zone{host % 4}"}, "at": time.time() - age}
        return stack_batch(self.chance.choice(self.windows), binaries=[counts, tool] if host % 10 < 2 else [tool], **details)

    def send_samples(self) -> None:
        self.windows = self.make_windows()
        in_parallel(lambda number: self.server.send(self.batch(number // HOURS, HOUR * (number % HOURS))), range(HOURS * len(self.hosts)))
        readings = {"cpu_busy": 0.5, "ipc": 1.5, "steal": 0.01}
        in_parallel(lambda minute: self.server.send(telemetry_batch(readings, host="host0", at=time.time() - 60 * minute)), range(self.sizes["minutes of telemetry"]))

    def meter_readings(self, host: int, hours: range) -> dict:
        now = int(time.time()) // HOUR * HOUR
        common = {"meter": self.meter, "build_id": self.old_id if host % 2 else self.build_id, "cpu_seconds": HOUR}
        readings = [common | {"since": now - HOUR * (hour + 1), "until": now - HOUR * hour, "work": self.chance.gauss(1000, 20)} for hour in hours]
        return {"host": self.hosts[host], "cpu_model": "model", "readings": readings}

    def send_work(self) -> None:
        self.meter = self.server.call("PUT", f"/v1/gains/{NAME}/work", {"pushed": True})["work"]["id"]
        in_parallel(lambda host: self.server.call("POST", "/v1/meters", self.meter_readings(host, range(HOURS))), range(len(self.hosts)))

    def new_version(self) -> str:
        self.server.send(self.batch(0))
        return self.server.request("POST", f"/v1/profiles/{NAME}/fresh").headers["ETag"].strip('"')

    def heartbeat(self, host: str) -> dict:
        return {"sampler": host.encode().hex(), "host": host, "mode": "continuous", "interval": 600, "services": [NAME], "branches": "lookahead",
                "cpus": 8, "overhead": {"cpu_percent": 0.4, "memory_bytes": 5 * 10**7}}  # fmt: skip

    def beat_all(self) -> None:
        in_parallel(lambda host: self.server.call("POST", "/v1/heartbeats", self.heartbeat(host)), self.hosts)
