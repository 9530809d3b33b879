"""A fleet of hosts that replay batches recorded from real programs, through the generator in load.c."""

import ctypes
import functools
import json
import os
import re
import statistics
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from batches import build_id_of
from bench_server import another_build
from builds import FOR_PROFILING, build, digest, script
from downloads import cached
from harness import BUILD, SAMPLER, run
from programs import PROGRAMS
from server import Server

RECORDED_PROGRAMS = ("sqlite", "re2c", "duktape", "lua")
LEAST_BATCH_BYTES = 100_000
WINDOWS, HZ = 12, 19997
TICKS_PER_S = os.sysconf("SC_CLK_TCK")


@functools.cache
def binaries() -> dict[str, Path]:
    return {name: build(PROGRAMS[name](), FOR_PROFILING).binary() for name in RECORDED_PROGRAMS}


def frames_of(data: bytes) -> Iterator[bytes]:
    while data:
        size = ctypes.CDLL("libzstd.so.1").ZSTD_findFrameCompressedSize(data, len(data))
        yield data[:size]
        data = data[size:]


@functools.cache
def recording() -> Path:
    """Windows of stacks and look-ahead traces, in which the programs take turns on both of their workloads. How much
    a window holds depends on the machine, so it adjusts their length until enough are just large enough."""
    programs = {binary: PROGRAMS[name]() for name, binary in binaries().items()}

    def sample(directory: Path) -> None:
        turn = "; ".join(script(binary, work) for binary, program in programs.items() for work in (program.training, program.timed))
        windows, seconds, path = [], 2, directory / "batches"
        for _ in range(WINDOWS):
            command = ["timeout", 4 * seconds, "sh", "-c", f"while :; do {turn}; done"]
            run(SAMPLER, "--stacks", "-F", HZ, "--interval", seconds, "-o", path, "--", *command, check=False)
            new = list(frames_of(path.read_bytes()))
            windows += [window for window in new if len(window) >= LEAST_BATCH_BYTES]
            if len(windows) >= WINDOWS:
                path.write_bytes(b"".join(sorted(windows, key=len)[:WINDOWS]))
                return
            seconds = min(max(round(seconds * 1.15 * LEAST_BATCH_BYTES / statistics.median_high(map(len, new))), 1), 10)
        raise RuntimeError("the sampler made too few large batches; it needs root")

    return cached(f"fleet/{digest(*programs, WINDOWS, HZ)}", sample) / "batches"


def release(server: Server, prefix: str, programs: dict[str, Path]) -> dict[str, str]:
    """Registers a new build of each program as PREFIX-PROGRAM, and maps the recorded build-ids to theirs."""
    ids = {}
    for name, binary in programs.items():
        ids[build_id_of(binary)] = server.anneal("register", f"{prefix}-{name}", another_build(binary, server.scratch)).stdout.split()[1]
    return ids


def service(server: Server, name: str, releases: int) -> dict:
    programs = binaries()
    return {"name": name, "releases": [release(server, name, programs) for _ in range(releases)]}


def start_load(server: Server, services: list[dict], hosts: int, batches: int, **plan: object) -> subprocess.Popen:
    """load.c describes the plan. With no seconds, batches go as fast as they are taken. Returns as the first goes."""
    plan = {"url": server.url, "recording": str(recording()), "services": services,
            "hosts": hosts, "batches": batches, "variants": 12, "uploaders": 3, "retries": True} | plan  # fmt: skip
    load = subprocess.Popen([BUILD / "tests/bench/fleet-load"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=server.env, text=True)
    with load.stdin:
        json.dump(plan, load.stdin)
    load.stdout.readline()
    return load


def finish_load(load: subprocess.Popen) -> dict:
    with load.stdout:
        report = json.load(load.stdout)
    _, load.returncode, usage = os.wait4(load.pid, 0)
    if report["uploads"]["failed"] or report["pulls"]["failed"]:
        raise RuntimeError(f"{report['uploads']['failed']} uploads and {report['pulls']['failed']} pulls failed")
    return report | {"cpu": usage.ru_utime + usage.ru_stime}


@dataclass
class Usage:
    server_cpu: float
    database_cpu: float
    server_peak: int  # resident bytes, mapped indexes included
    database_bytes: int  # its processes' proportional shares, so that shared buffers count once

    @staticmethod
    def of(server: Server) -> "Usage":
        def cpu(pid: object, fields: slice) -> float:
            return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[fields])) / TICKS_PER_S

        def kilobytes(path: str, key: str) -> int:
            return int(re.search(rf"{key}:\s+(\d+)", Path(path).read_text())[1]) * 1024

        postmaster = (server.data / "postgres/data/postmaster.pid").read_text().split()[0]
        usage = Usage(cpu(server.process.pid, slice(11, 13)), 0, kilobytes(f"/proc/{server.process.pid}/status", "VmHWM"), 0)
        for pid in [postmaster, *Path(f"/proc/{postmaster}/task/{postmaster}/children").read_text().split()]:
            try:
                usage.database_cpu += cpu(pid, slice(11, 15))
                usage.database_bytes += kilobytes(f"/proc/{pid}/smaps_rollup", "Pss")
            except (OSError, TypeError):  # it has just ended
                pass
        return usage
