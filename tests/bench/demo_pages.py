"""The end of `./dev demo --keep`: fills the web pages with the demo's two builds, and waits."""

import contextlib
import signal
import subprocess
import sys
from pathlib import Path

from builds import Timings, script
from harness import SOURCE
from measure import progress
from production import run_side_by_side
from programs import Program
from server import Server, wait_until

sys.path.append(str(SOURCE / "tests/sampler"))
from sampling import HostSampler, OwnCgroup  # noqa: E402

PRODUCTION_SECONDS = 12
PAUSE_SECONDS = {"plain": 5, "optimized": 0.5}  # as if the release were mostly rolled out
RELEASES = {"plain": ("1.0", "none"), "optimized": ("1.0-pgo", "duktape.prof")}


def measure_gain(server: Server, program: Program, builds: dict[str, Path], timings: dict[str, Timings]) -> None:
    progress("\nRegistering both builds as releases, and reporting those timings")
    for label, (release, profile) in RELEASES.items():
        server.anneal("register", "duktape", builds[label], "--release", release, "--revision", "demo", "--profile", profile)
        Path("routes.csv").write_text("seconds\n" + "".join(f"{seconds}\n" for seconds in timings[label][0]))
        server.anneal("report", "duktape", "--release", release, "routes.csv")
    progress(f"Running them side by side for {PRODUCTION_SECONDS} s, as production would")
    run_side_by_side(server, "duktape", list(builds.values()), program.timed, seconds=PRODUCTION_SECONDS, branches="auto")


def serve_pages(server: Server, program: Program, builds: dict[str, Path], timings: dict[str, Timings]) -> None:
    """Both builds go on running now and then, under a sampler that sees only them, so that there is a host to profile."""
    measure_gain(server, program, builds, timings)
    options = ["--spool", "spool", "--interval", 5, "--heartbeat", 2, "--frequency", 499, "--cpu-budget", 20]
    options.append("--no-work")  # this host runs another script, whose calls are another unit of work
    with OwnCgroup() as cgroup, HostSampler(cgroup, *options, env=server.env):
        for label, binary in builds.items():
            loop = f"while :; do {script(binary, program.training)}; sleep {PAUSE_SECONDS[label]}; done"
            subprocess.Popen(cgroup.command("sh", "-c", loop, inside=f"{label}.service"))
        wait_until(lambda: server.request("GET", "/v1/stacks?service=optimized").status == 200, "the first stacks")
        print(f"\nOpen          {server.url}/")
        print(f"Sign in with  sudo cat {server.data / 'admin.token'}")
        print("Ctrl-C stops the server and deletes its data.", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            signal.pause()
