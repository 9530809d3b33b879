"""Every command, route and page, on a small installation and on one ten times as large.

Takes any of `commands`, `routes`, `pages` and `operator`; all by default. It fails if it leaves out a command or a route."""

import json
import os
import re
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from batches import build_id_of
from bench_convert import write_perf_data
from cluster import Postgres
from harness import ANNEAL, SOURCE, run
from installation import NAME, QUANTITIES, Installation
from measure import print_table, progress
from recordings import Walker
from server import Server
from stack_batches import Native, stack_batch

sys.path.append(str(SOURCE / "tests/web"))
from scene import run_script  # noqa: E402

SCALES, ROUNDS = (1, 10), 3
PAGES = [
    ["/", "table[aria-label=binaries]"],
    [f"/binary?name={NAME}", "table[aria-label=gains]"],
    [f"/flame?service={NAME}", ".graph canvas[width]"],
    ["/hosts", "table[aria-label=hosts]"],
    ["/host?name=host0&since=24h", "canvas"],
    ["/job?id=1", "table"],
]


class Tour:
    """Times what it does to one installation. Each part leaves that as it found it, or a little larger."""

    def __init__(self, site: Installation):
        self.site, self.server, self.output = site, site.server, site.directory / "output"
        self.times: dict[str, list[float]] = defaultdict(list)

    def time(self, label: str, work: Callable[[], object]):
        start = time.perf_counter()
        result = work()
        self.times[label].append(time.perf_counter() - start)
        return result

    def anneal(self, words: str, *more: object, **options) -> str:
        """words are also its label; more are what varies."""
        return self.time(f"anneal {words}", lambda: self.server.anneal(*words.split(), *more, **options)).stdout

    def http(self, route: str, body: object = None, query: str = "", options: dict | None = None, **parts: object):
        method, path = route.format(name=NAME, **parts).split()
        response = self.time(route, lambda: self.server.request(method, f"{path}?{query}".rstrip("?"), body, **options or {}))
        if response.status != 200:
            raise RuntimeError(f"{route} gave {response.status}: {response.data}")
        return json.loads(response.data) if "json" in response.headers.get("Content-Type", "") else response

    @cache
    def addresses(self) -> str:
        site = self.site
        return "".join(f"{site.chance.choice(site.functions) + site.chance.randrange(200):#x}\n" for _ in range(site.sizes["addresses"]))

    @cache
    def traces(self) -> list:
        return Walker(self.site.program, r"unit000[0-3]_.*").traces(self.site.sizes["recorded traces"])

    def recording(self) -> Path:
        """Differs each time, since one that is imported twice counts once."""
        self.site.chance.shuffle(traces := self.traces())
        write_perf_data(path := self.site.directory / "perf.data", self.site.program, traces, 1)
        return path

    def commands(self) -> None:
        site, (first, *_, last) = self.site, self.site.versions
        for words in "status", f"status {NAME}", f"versions {NAME}", "gains", f"gains {NAME}", f"work {NAME}", "hosts", "hosts host0 --since 24h":
            self.anneal(words)
        for words in "queue", "token list", "owner", "audit", "profile --list":
            self.anneal(words)
        self.time(f"anneal versions {NAME} FROM TO", lambda: self.server.anneal("versions", NAME, first, last))
        for words in "", " --format symbol-order", " --format bolt", " --select zone=zone0", " --fresh":
            self.server.send(site.batch(0))
            self.anneal(f"pull {NAME}{words}", "-o", self.output)
        self.anneal(f"pin {NAME}", first)
        self.anneal(f"unpin {NAME}")
        for words in "", f" --service {NAME}", " --host host0", " --label zone=zone0", f" --service {NAME} --base host=host0", " --group-by host":
            self.anneal(f"stacks --format svg{words}", "-o", self.output)
        self.anneal("token create --role viewer")
        self.anneal("profile --cancel", json.loads(self.anneal("profile --all --detach --json"))["id"])
        self.anneal(f"report {NAME} --release 1.1", site.benchmark_file())
        self.anneal("symbolize --build-id", site.build_id, input=self.addresses())
        self.anneal("symbolize --binary", site.program, input=self.addresses())
        self.anneal("convert", self.recording(), "--binary", site.program, "-o", self.output)
        self.anneal("import", self.recording(), "--service", NAME)
        self.anneal("register spare", site.new_build())
        self.anneal("exclude spare --host", os.urandom(4).hex())
        self.anneal("unregister spare --all")

    def routes(self) -> None:
        self.reading_routes()
        self.build_routes()
        self.fleet_routes()
        self.gains_routes()
        self.access_routes()

    def reading_routes(self) -> None:
        site, (first, *_, last) = self.site, self.site.versions
        for path in ("/healthz /readyz /metrics /v1/openapi.json /v1/queue /v1/whoami /v1/tokens /v1/owners /v1/audit /v1/status /v1/binaries/{name} "
                     "/v1/binaries/{name}/versions /v1/profiles/{name}/latest /v1/stacks/choices /v1/hosts /v1/jobs /v1/ranking /v1/gains/{name} "
                     "/v1/gains/{name}/work").split():  # fmt: skip
            self.http(f"GET {path}")
        self.http("GET /v1/profiles/{name}/{digest}", digest=first)
        self.http("GET /v1/binaries/{name}/changes/{from}/{to}", **{"from": first, "to": last})
        self.http("GET /v1/stacks", query=f"service={NAME}&format=pprof")
        self.http("GET /v1/stacks/timeline", query=f"service={NAME}")
        self.http("GET /v1/telemetry", query="host=host0&since=24h")
        self.http("GET /v1/jobs/{id}", id=site.jobs[0])
        self.http("GET /buildid/{id}/debuginfo", id=site.build_id)
        self.http("GET /buildid/{id}/executable", id=site.build_id)
        self.http("POST /v1/symbolize", self.addresses(), f"build_id={site.build_id}")
        self.http("GET /{page}", page="hosts")
        self.http("GET /assets/{file}", file=re.search(r"assets/(\S+\.js)", self.http("GET /").data.decode())[1])

    def build_routes(self) -> None:
        site, build = self.site, self.site.new_build()
        files = [{"upload": self.http("POST /v1/uploads", build.read_bytes())["upload"], "name": "build", "role": "binary"}]
        self.http("PUT /v1/binaries/{name}/builds/{id}", {"files": files}, id=build_id_of(build))
        self.http("DELETE /v1/binaries/{name}/builds/{id}", id=build_id_of(build))
        self.server.call("PUT", f"/v1/binaries/{NAME}.old/builds/{os.urandom(20).hex()}", {})
        self.time("DELETE /v1/binaries/{name}/builds", lambda: self.server.call("DELETE", f"/v1/binaries/{NAME}.old/builds"))
        self.http("PUT /v1/binaries/{name}/pin", {"version": site.versions[0]})
        self.http("DELETE /v1/binaries/{name}/pin")
        self.http("DELETE /v1/binaries/{name}/exclusions/{id}", id=self.http("POST /v1/binaries/{name}/exclusions", {"host": "host1"})["id"])
        self.http("POST /v1/batches", site.batch(0))
        self.http("POST /v1/profiles/{name}/fresh")

    def fleet_routes(self) -> None:
        site, build = self.site, self.site.new_build()
        self.server.send(stack_batch({"cpu": {(Native(build_id_of(build), site.functions[0]),): 1}}, service="unregistered"))
        self.server.status()
        self.http("POST /v1/heartbeats", site.heartbeat("host0") | {"binaries": [build_id_of(build)]})
        self.http("PUT /v1/host-binaries/{id}", build.read_bytes(), id=build_id_of(build))
        self.http("DELETE /v1/jobs/{id}", id=self.http("POST /v1/jobs", {"seconds": 30})["id"])
        self.http("POST /v1/queue/retry")

    def gains_routes(self) -> None:
        site = self.site
        report = self.http("POST /v1/gains/{name}/reports", site.benchmark_file().read_bytes(), "release=1.1")
        self.http("DELETE /v1/gains/{name}/reports/{id}", id=report["id"])
        self.http("POST /v1/meters", site.meter_readings(0, range(1)))
        self.http("POST /v1/gains/{name}/work", {"host": "host0", "total": time.time()})
        self.time("PUT /v1/gains/{name}/work", lambda: self.server.call("PUT", "/v1/gains/tool0/work", {"pushed": True}))
        self.time("DELETE /v1/gains/{name}/work", lambda: self.server.call("DELETE", "/v1/gains/tool0/work"))

    def access_routes(self) -> None:
        self.http("DELETE /v1/tokens/{id}", id=self.http("POST /v1/tokens", {"role": "viewer"})["id"])
        self.http("PUT /v1/owners/{owner}", {"services": [NAME]}, owner="team0")
        reply = self.time("POST /v1/session", lambda: self.server.request("POST", "/v1/session"))
        headers = {"Cookie": reply.headers["Set-Cookie"].split(";")[0], "Anneal-Session-Key": json.loads(reply.data)["key"]}
        self.http("DELETE /v1/session", options={"token": "", "headers": headers})

    def pages(self) -> None:
        views = [[f"Page {path.partition('?')[0]}", path, selector] for path, selector in PAGES]
        result = run_script(self.server, Path(__file__).with_name("web_timings.mjs"), views=views, sizes=[], rounds=1)
        if result.returncode:
            raise RuntimeError(result.stderr)
        for label, (milliseconds,) in json.loads(result.stdout).items():
            self.times[label].append(milliseconds / 1000)

    def operator(self) -> None:
        backup, restored, blobs = (self.site.directory / f"{name}-{time.time_ns()}" for name in ("backup", "restored", "blobs"))
        self.anneal("backup", backup, "--data", self.server.data)
        self.time("anneal backup, again", lambda: self.server.anneal("backup", backup, "--data", self.server.data))
        self.anneal("restore", backup, "--data", restored)
        with Postgres() as postgres:
            self.anneal("move", "--data", restored, "--database", postgres.new_database(), "--blobs", blobs)
        self.server.stop()
        self.time("anneal server", self.server.start)


def check_nothing_is_left_out(tour: Tour) -> None:
    paths = tour.server.call("GET", "/v1/openapi.json")["paths"]
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods if method != "parameters"}
    commands = set(re.findall(r"^  (\w+)  ", run(ANNEAL, "--help").stdout, re.M))
    missing = (routes - set(tour.times)) | (commands - {label.split()[1] for label in tour.times if label.startswith("anneal ")})
    if missing or not commands:
        raise RuntimeError(f"not timed: {', '.join(sorted(missing))}")


def main(arguments: list[str]) -> None:
    with ExitStack() as stack:
        tours = []
        for scale in SCALES:
            progress("filling an installation with " + ", ".join(f"{scale * count:,} {what}" for what, count in QUANTITIES.items()))
            tours.append(Tour(Installation(stack.enter_context(Server()), scale).fill()))
        for part in arguments or ["commands", "routes", "pages", "operator"]:
            progress(f"timing the {part}")
            for tour in tours * ROUNDS:
                getattr(tour, part)()
                tour.server.settle()
        small, large = (tour.times for tour in tours)
        labels = sorted(large, key=lambda label: -max(large[label]))
        cells = {label: (statistics.median(small[label]), statistics.median(large[label]), max(large[label])) for label in labels}
        print_table(["", "Small", "Ten times", "Its slowest"], [(f"`{label}`", *(f"{1000 * time:.0f} ms" for time in times)) for label, times in cells.items()])
        if not arguments:
            check_nothing_is_left_out(tours[0])
