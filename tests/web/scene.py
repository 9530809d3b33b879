"""A server with something on every page: really sampled programs, and stacks whose weights are known exactly."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import BUILD, SAMPLER, SOURCE, run
from server import Server, wait_until
from stack_batches import Kernel, stack_batch, telemetry_batch

sys.path.append(str(SOURCE / "tests/sampler"))
from sampling import HostSampler, OwnCgroup  # noqa: E402

HERE = Path(__file__).resolve().parent
CLANG = ["clang-19", "-O2", "-gline-tables-only", "-fdebug-info-for-profiling", "-Wl,--build-id", HERE / "shop.c"]
MARKUP = """<img src=x onerror="document.title='run'">, &amp;</script>"""
FORMULA = '=HYPERLINK("a";"b")'
SECOND = 10**9
PYTHON = "import time\ndef tally():\n    return sum(i * i for i in range(20000))\nwhile True:\n    tally()\n    time.sleep(0.01)"


def release_shop(server: Server, directory: Path) -> Path:
    """Two releases of one revision, the second built with the first's profile, and two versions. Returns the second."""
    plain, optimized, profile = directory / "plain", directory / "shop", directory / "shop.prof"
    run(*CLANG, "-o", plain)
    server.anneal("register", "shop", plain, "--release", "1.0", "--revision", "c0ffee", "--profile", "none")
    run(SAMPLER, "-g", "--service", "shop", "-F", 2000, "--", plain, 30, env=server.env)
    server.anneal("pull", "shop", "--fresh", "-o", profile)
    run(*CLANG, f"-fprofile-sample-use={profile}", "-o", optimized)
    server.anneal("register", "shop", optimized, "--release", "1.0-pgo", "--revision", "c0ffee", "--profile", profile)
    for release, seconds in (("1.0", 1.2), ("1.0-pgo", 1.0)):
        (directory / "runs.csv").write_text("seconds\n" + "".join(f"{seconds * (1 + run / 1000)}\n" for run in range(-5, 6)))
        server.anneal("report", "shop", "--release", release, directory / "runs.csv")
    return optimized


def send_work(server: Server) -> None:
    """Four hosts on which the second release has done a fifth more work for its CPU time."""
    meter = server.call("PUT", "/v1/gains/shop/work", {"pushed": True})["work"]["id"]
    new, old = (build["build_id"] for build in server.status("shop")["builds"])
    hour = int(time.time()) // 3600 * 3600
    for host, work in enumerate((1198, 1199, 1201, 1202)):
        common = {"meter": meter, "since": hour - 3600, "until": hour, "cpu_seconds": 3600}
        readings = [common | {"build_id": old, "work": 1000}, common | {"build_id": new, "work": work}]
        server.call("POST", "/v1/meters", {"host": f"shop{host}", "cpu_model": "Zen", "readings": readings})


def send_known_data(server: Server) -> None:
    now = time.time()
    usual = {("main", "parse", "read"): 6, ("main", "render"): 3, ("main", "render", "read", Kernel("vfs_read")): 1}
    changed = {("main", "parse", "read"): 2, ("main", "render"): 8}
    for stacks, host, at in ((usual, "web1", now - 120), (changed, "web2", now - 2400)):
        details = {"service": "known", "host": host, "at": at, "labels": {"zone": f"{host},a"}}
        server.send(stack_batch({"cpu": {stack: SECOND * weight for stack, weight in stacks.items()}}, **details))
    server.send(*(telemetry_batch({"cpu_busy": 0.25, "ipc": 1.5}, host="web1", at=now - 60 * age) for age in (1, 2, 3)))
    server.send(stack_batch({"cpu": {("a", "b", "a", "b", "c"): 3 * SECOND, ("a", "c"): SECOND}}, service="recursive"))
    server.send(stack_batch({"page-faults": {("main", "touch"): 1500}}, service="known"))

    server.send(stack_batch({"cpu": {(MARKUP, FORMULA): SECOND}}, service=MARKUP, host=MARKUP, labels={"note": MARKUP}))
    heartbeat = {"sampler": "ab" * 16, "host": MARKUP, "mode": "dormant", "interval": 600, "errors": [MARKUP], "labels": {"note": MARKUP}}
    server.call("POST", "/v1/heartbeats", heartbeat)


def function_names(server: Server, service: str) -> str:
    reply = server.request("GET", f"/v1/stacks?service={service}&format=json")
    return " ".join(json.loads(reply.data)["functions"]["name"]) if reply.status == 200 else ""


@contextlib.contextmanager
def scene():
    """Yields the server. A whole-host sampler, kept to a cgroup of our own, samples `shop` and `tally` meanwhile."""
    with Server() as server, tempfile.TemporaryDirectory() as scratch, OwnCgroup() as cgroup, contextlib.ExitStack() as stack:
        shop = release_shop(server, Path(scratch))
        options = ["--spool", Path(scratch, "spool"), "--heartbeat", 1, "--interval", 1, "--cpu-budget", 100, "-F", 499]
        stack.enter_context(HostSampler(cgroup, *options, env=server.env))
        services = {"shop": [shop, 150], "tally": ["/usr/bin/python3", "-c", PYTHON]}
        processes = {name: subprocess.Popen(cgroup.command(*words, inside=f"{name}.service")) for name, words in services.items()}
        for process in processes.values():
            stack.callback(process.wait)
            stack.callback(process.kill)
        send_known_data(server)
        send_work(server)
        processes["shop"].wait()
        wait_until(lambda: server.status("shop")["builds"][0]["samples"], "samples of the second release")
        server.anneal("pull", "shop", "--fresh", "-o", Path(scratch, "second.prof"))
        # A page loads these once, so they must be there before it opens.
        wait_until(lambda: "tally" in function_names(server, "tally"), "Python's frames")
        wait_until(lambda: any(binary["gain"] for binary in server.call("GET", "/v1/ranking")["binaries"]), "the gain to be kept")
        yield server


def run_script(server: Server, script: Path, *arguments, **facts) -> subprocess.CompletedProcess:
    """Runs a script that drives Chromium. It gets the facts as JSON."""
    env = server.env | {"TEST_FACTS": json.dumps(facts), "PATH": f"{BUILD}:{os.environ['PATH']}"}
    return run("node", script, *arguments, env=env, check=False)
