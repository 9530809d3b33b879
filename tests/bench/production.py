"""Stand-in hosts that run builds of Duktape side by side, each under a real sampler that counts their work."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from builds import script
from harness import SAMPLER
from programs import Workload
from server import Server

# The timed script calls it 1,196 times, to put a name in lower case.
UNIT_OF_WORK = "duk_bi_string_prototype_caseconv_shared"
SETTLING_SECONDS = 3


def start_host(server: Server, number: int, directory: Path, binaries: list[Path], workload: Workload, seconds: int, branches: str) -> subprocess.Popen:
    """It has a host name and files of its own, and one core, on which the builds take turns every few milliseconds."""
    directory.mkdir()
    os.mkfifo(directory / "no-script")
    jobs = []
    for index, binary in enumerate(binaries):
        copy = Path(shutil.copy(binary, directory / f"{index}-{binary.name}"))
        # It waits idle at first, so that the sampler is counting by the time that the work begins.
        idle = shlex.join(["timeout", str(SETTLING_SECONDS), str(copy), str(directory / "no-script")])
        jobs.append(f"({idle}; while [ $SECONDS -lt {SETTLING_SECONDS + seconds} ]; do {script(copy, workload)} || exit; done) &")
    cores = sorted(os.sched_getaffinity(0))
    sampler = [SAMPLER, "--service", "demo", "--stacks", "--branches", branches, "--frequency", 199, "--interval", 600]
    command = [*sampler, "--", "taskset", "-c", cores[number % len(cores)], "bash", "-c", " ".join(jobs) + " wait"]
    as_host = f"hostname host-{number} && exec {shlex.join(map(str, command))}"
    return subprocess.Popen(["unshare", "--uts", "sh", "-c", as_host], env=server.env, stderr=subprocess.PIPE, text=True)


def run_side_by_side(server: Server, name: str, binaries: list[Path], workload: Workload, seconds: int, hosts: int = 4, branches: str = "off") -> None:
    """The binaries are registered under that name."""
    server.anneal("work", name, "--function", UNIT_OF_WORK, "--max-cost", 3)
    with tempfile.TemporaryDirectory(prefix="anneal-hosts-") as directory:
        samplers = [start_host(server, number, Path(directory, str(number)), binaries, workload, seconds, branches) for number in range(hosts)]
        messages = [sampler.communicate()[1] for sampler in samplers]
    for sampler, message in zip(samplers, messages):
        if sampler.returncode:
            raise RuntimeError(f"a sampler exited with {sampler.returncode}:\n{message}")
