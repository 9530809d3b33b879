"""Stores a sample of each format with the programs in build/. Run as root when a release changes a stored format:

    PYTHONPATH=tests/support python3 tests/stored/make_samples.py RELEASE

Samples that are checked in are never changed or removed."""

import json
import os
import subprocess
import sys
from pathlib import Path

from harness import SAMPLER, SOURCE, run
from server import Server, wait_until
from stored import KEEP, NAME, SAMPLES, SERVICE, facts_of

WORK = Path("/srv")
FLAGS = ["-O2", "-gline-tables-only", "-fdebug-info-for-profiling", "-Wl,--build-id"]
SAMPLING = [SAMPLER, "--service", SERVICE, "--label", "zone=west", "--stacks", "--frequency", "499"]


def release(server: Server, label: str, profile: object, seconds: list[float]) -> Path:
    binary = WORK / label
    use = [] if profile == "none" else [f"-fprofile-sample-use={profile}"]
    run("clang-19", *FLAGS, *use, "program.c", "-o", binary, cwd=WORK)
    server.anneal("register", NAME, binary, "--release", label, "--revision", "c0ffee", "--profile", profile)
    (WORK / "times.csv").write_text("\n".join(map(str, ["seconds", *seconds])))
    server.anneal("report", NAME, "--release", label, WORK / "times.csv")
    return binary


def fill(server: Server) -> Path:
    """Returns the first build."""
    plain = release(server, "plain", "none", [1.20, 1.22, 1.21, 1.19])
    run(*SAMPLING, "--", plain, "day", 100_000_000, env=server.env)
    server.anneal("pull", NAME, "--fresh", "-o", WORK / "profile")
    first = json.loads(server.anneal("versions", NAME, "--json").stdout)["lines"][0]["versions"][0]["digest"]
    optimized = release(server, "optimized", WORK / "profile", [1.10, 1.11, 1.09, 1.12])
    run(*SAMPLING, "--", optimized, "night", 100_000_000, env=server.env)
    server.anneal("exclude", NAME, "--host", "lab-7")
    server.anneal("pull", NAME, "--fresh", "-o", WORK / "profile")
    server.anneal("pin", NAME, first)
    server.anneal("token", "create", "--role", "builder", "--label", "farm", "-o", WORK / "farm.token")
    wait_until(lambda: any(server.data.glob("blobs/rollups/**/*")), "a roll-up", 600)
    return plain


def spool_one(server: Server, binary: Path, spool: Path) -> None:
    """The server goes away while the command runs."""
    command = f"{binary} day 100000000 && echo && read word"
    with subprocess.Popen([*SAMPLING, "--interval", "1", "--spool", spool, "--", "sh", "-c", f"echo && read word && {command}"],
                          env=server.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as sampler:  # fmt: skip
        sampler.stdout.readline()
        server.stop()
        sampler.communicate("\n\n")
    if not any(spool.iterdir()):
        raise RuntimeError("nothing was spooled")


def main(directory: Path) -> None:
    run("hostname", "web-1")
    run("mount", "-t", "tmpfs", "tmpfs", WORK)
    (WORK / "program.c").write_text((SOURCE / "tests/service/program.c").read_text())
    directory.mkdir(parents=True)
    with Server(*KEEP) as server:
        binary = fill(server)
        (directory / "facts.json").write_text(json.dumps(facts_of(server), indent=1) + "\n")
        server.anneal("backup", directory / "backup", "--data", server.data)
        server.anneal("pull", NAME, "--lock", directory / "anneal.lock", "-o", WORK / "locked")
        spool_one(server, binary, directory / "spool")
    run(*SAMPLING, "--output", directory / "run.batches", "--", binary, "day", 100_000_000)


# The samples must not name the machine that made them.
if "--isolated" not in sys.argv:
    os.execvp("unshare", ["unshare", "--uts", "--mount", sys.executable, *sys.argv, "--isolated"])
main(SAMPLES / sys.argv[1])
