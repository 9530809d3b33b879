"""The server: conditional pulls, POST /v1/symbolize, memory with 10,000 builds, and the cost of a refresh."""

import os
import random
import re
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from batches import SAMPLE_NS, Binary, batch, build_id_of, encode_counts
from downloads import cached, debian_package
from harness import run
from measure import print_table, progress
from server import Server

Row = tuple[str, str, str]
HOUR = 3600
DAY = 24 * HOUR


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def peak_megabytes(server: Server) -> float:
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) / 1024


def large_program(copies: int) -> Path:
    """Copies of one compiled unit of branchy functions, each under names of its own; 400 make 100 MB of code."""

    def make(directory: Path) -> None:
        chance = random.Random(1)
        lines = ["static inline long step(long *p, long v)\n{\n  if (v & 4)\n    return p[v & 63] * v;\n  return v ^ p[1];\n}"]
        for number in range(500):
            lines.append(f"long unit0000_f{number}(long *p, long v)\n{{")
            lines += [f"  if (p[{chance.randrange(64)}] > v)\n    p[{index}] = v = step(p, v + {chance.randrange(999)});" for index in range(10)]
            lines.append("  return v;\n}")
        (directory / "unit.c").write_text("\n".join(lines))
        run("clang-19", "-O2", "-gline-tables-only", "-fdebug-info-for-profiling", "-c", "unit.c", cwd=directory)
        unit, objects = (directory / "unit.o").read_bytes(), [directory / f"{copy}.o" for copy in range(copies)]
        for copy, path in enumerate(objects):
            path.write_bytes(unit.replace(b"unit0000", b"unit%04d" % copy))
        run("clang-19", "-fuse-ld=lld", "-shared", "-Wl,--build-id", *objects, "-o", directory / "program")
        for path in objects:
            path.unlink()

    return cached(f"server/program-{copies}", make) / "program"


def hot_code(program: Path, functions: int, variants: int) -> list[Binary]:
    """Each variant runs a different half of the same 20 ranges and branches in each hot function."""
    chance, build_id = random.Random(2), build_id_of(program)
    symbols = [line.split() for line in run("nm", "-S", "--defined-only", program).stdout.splitlines() if " T unit" in line]
    blocks = []
    for rank, words in enumerate(chance.sample(symbols, functions)):
        start, step = int(words[0], 16), int(words[1], 16) // 20
        blocks += [(start + index * step, start + (index + 1) * step - 1, 10**7 // (rank + 20)) for index in range(20)]
    binaries = []
    for _ in range(variants):
        ranges = {(first, last): chance.randrange(heat, 2 * heat) for first, last, heat in chance.sample(blocks, len(blocks) // 2)}
        branches = {(last, first): count for (first, last), count in ranges.items()}
        samples = sum(count * (last + 1 - first) for (first, last), count in ranges.items()) // SAMPLE_NS
        binaries.append(Binary(build_id, samples, encode_counts(ranges, branches)))
    return binaries


def pulls() -> list[Row]:
    program = large_program(4)
    with Server() as server:
        server.anneal("register", "bench", program)
        server.send(batch(*hot_code(program, 500, 1)))
        path = "/v1/profiles/bench/latest"
        headers = {"Authorization": f"Bearer {server.token}", "If-None-Match": server.request("GET", path).headers["ETag"]}
        assert server.request("GET", path, headers=headers).status == 304
        wrk = ["wrk", "-t1", "-c32", "-d3s", *(f"-H{name}: {value}" for name, value in headers.items()), server.url + path]
        reports = [run(*wrk).stdout for _ in range(3)]
        assert not re.search("Non-2xx|Socket errors", "".join(reports)), reports
        rate = statistics.median(float(re.search(r"Requests/sec: +(\S+)", report)[1]) for report in reports)
        output = server.scratch / "profile"
        command = statistics.median(seconds_of(lambda: server.anneal("pull", "bench", "-o", output)) for _ in range(21))
    return [("Conditional pulls, wrk on the same cores", f"{rate:,.0f} a second", "20,000"),
            ("`anneal pull`, unchanged", f"{command * 1000:.0f} ms", "")]  # fmt: skip


def libc() -> tuple[Path, Callable[[int], bytes]]:
    """libc's debug file, and a maker of random addresses in its code."""
    debug = max(debian_package("libc6-dbg").glob("usr/lib/debug/.build-id/*/*"), key=lambda path: path.stat().st_size)
    start, size = (int(text, 16) for text in re.search(r"\.text +\w+ +(\w+) \w+ (\w+)", run("readelf", "-SW", debug, check=False).stdout).groups())
    chance = random.Random(3)
    return debug, lambda count: b"".join(b"%#x\n" % (start + chance.randrange(size)) for _ in range(count))


def symbolize() -> list[Row]:
    debug, addresses = libc()
    cores, rows = sorted(os.sched_getaffinity(0)), []
    with Server(preexec_fn=lambda: os.sched_setaffinity(0, cores[:1])) as server:
        server.anneal("register", "libc", debug)
        (server.scratch / "addresses").write_bytes(addresses(1_000_000))
        url = f"{server.url}/v1/symbolize?build_id={build_id_of(debug)}&style="
        curl = ["taskset", "-c", cores[-1], "curl", "-fsS", "--noproxy", "*", "--oauth2-bearer", server.token]
        curl += ["--data-binary", f"@{server.scratch}/addresses"]
        for style in "llvm", "json":
            with open(os.devnull, "w") as nowhere:
                taken = statistics.median(seconds_of(lambda: run(*curl, url + style, stdout=nowhere)) for _ in range(5))
            rows.append((f"`POST /v1/symbolize`, libc, one core, {style} style", f"{1 / taken:.1f} million addresses a second", "1 million"))
    return rows


def memory() -> list[Row]:
    """Indexing 10,000 files would take an hour, so libc's stored index is linked under that many build-ids."""
    debug, addresses = libc()
    builds, body = 10_000, addresses(200)
    with Server("--index-memory", "64M") as server:
        server.anneal("register", "libc", debug)
        index = next(server.data.glob("blobs/debug/*/*/index*"))
        for number in range(builds):
            (server.data / f"blobs/copies/{number}").mkdir(parents=True)
            os.link(index, server.data / f"blobs/copies/{number}" / index.name)
        server.sql(f"""INSERT INTO debug_sets SELECT lpad(to_hex(n), 40, '0'), owner_id, 'copies/' || n, files, bytes, richness,
                       flavor, alt_id, lacks_alt FROM debug_sets, generate_series(0, {builds - 1}) n""")
        idle, connection = peak_megabytes(server), server.connect()
        for number in list(range(builds)) * 2:
            connection.request("POST", f"/v1/symbolize?build_id={number:040x}", body, {"Authorization": f"Bearer {server.token}"})
            assert b".c:" in connection.getresponse().read()
        total = builds * index.stat().st_size / 1e9
        return [(f"Peak memory, 10,000 builds ({total:.0f} GB of indexes), `--index-memory 64M`",
                 f"{peak_megabytes(server):.0f} MB, from {idle:.0f} MB idle", "bounded")]  # fmt: skip


def another_build(program: Path, directory: Path) -> Path:
    path = directory / "build"
    old_id = bytes.fromhex(build_id_of(program))
    path.write_bytes(program.read_bytes().replace(old_id, os.urandom(len(old_id))))
    return path


def refresh_row(program: Path, variants: list[Binary], days: int, releases: int) -> Row:
    # A past evening, so that the turns of five hours and then of a day can be staged.
    start, hours = (int(time.time()) - 12 * HOUR) // DAY * DAY - 6 * HOUR + HOUR // 2, days * 24
    progress(f"sending {hours} hourly batches")
    with Server() as server:
        ids = []
        for _ in range(releases):
            ids.append(server.anneal("register", "bench", another_build(program, server.scratch)).stdout.split()[1])

        def send(hour: int) -> None:
            running = ids[min(hour * releases // hours, releases - 1)]
            server.send(batch(replace(random.choice(variants), build_id=running), at=start + (hour - hours) * HOUR))

        def publish_after(hour: int) -> float:
            send(hour)
            return seconds_of(lambda: server.request("POST", "/v1/profiles/bench/fresh").headers["ETag"].strip())

        for hour in range(hours):
            send(hour)
        server.roll_up(1200)
        publish_after(hours)
        server.settle()
        within = statistics.median(publish_after(hours) for _ in range(5))
        turn = statistics.median(publish_after(hours + later) for later in range(1, 6))
        server.settle()
        midnight = publish_after(hours + 6)
    return (f"Refresh and publish, 100 MB of code, {days} days of samples in {releases} build(s)",
            f"{within:.2f} s; {turn:.2f} s for an hour's first; {midnight:.2f} s for a day's", "1 s")  # fmt: skip


def refresh() -> list[Row]:
    program = large_program(400)
    variants = hot_code(program, 5000, 5)
    return [refresh_row(program, variants, days, releases) for days, releases in [(3, 1), (30, 1), (30, 4)]]


def main(arguments: list[str]) -> None:
    parts = {"pulls": pulls, "symbolize": symbolize, "memory": memory, "refresh": refresh}
    print_table(["", "Measured", "Target"], [row for name in arguments or parts for row in parts[name]()])
