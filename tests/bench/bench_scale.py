"""One server under a fleet's load, and a day's flame graph of 1,000 hosts.

Takes `ingest [SECONDS [HOSTS]]` (600 and 10,000 by default; it writes 1.3 GB a minute), `steady [SECONDS [HOSTS]]`,
which adds the roll-ups by host that a server has from its second hour on, `day [HOSTS]`, or `costs`."""

import math
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from bench_server import DAY, HOUR, Row, seconds_of
from fleet import Usage, binaries, finish_load, recording, release, service, start_load
from measure import print_table, progress
from server import Server, wait_until

SERVICES, RELEASES, PULLS_PER_S, PROBE_GAP_S, TICK_S = 10, 3, 50, 27, 15
VARIANTS = 100  # sets of counts for each release of each service
SHARDS, ACCOUNTING_LOCK = "generate_series(0, 63)", 7460002
# Every name is refreshed whenever it has new samples, as if all were young. By default a mature one rests for a day.
OPTIONS = ("--publish-interval", "20s")


def percentile(values: list[int], share: float) -> int:
    return sorted(values)[int(share * (len(values) - 1))]


def milliseconds(report: dict) -> str:
    median, p99, most = (percentile(report["latencies_us"], share) / 1000 for share in (0.5, 0.99, 1))
    return f"p99 {p99:.1f} ms (median {median:.1f}, most {most:.0f})"


def probe(server: Server, name: str, host_service: dict, delay: float) -> tuple[float, int]:
    """Sends the first batch of a name from within a busy service, and times it until a version has been published.
    Also returns the samples of its stacks."""
    time.sleep(delay)
    sent = finish_load(start_load(server, [host_service], hosts=1, batches=1, variants=1))["uploads"]["stack_samples"]
    start = time.monotonic()
    while not server.call("GET", f"/v1/binaries/{name}/versions")["lines"]:
        time.sleep(0.25)
    return time.monotonic() - start, sent


def repeat_host_roll_ups(server: Server, before: int) -> int:
    """A server that has run for hours also rolls up, by host, as many batches as arrive. Those of a short run are not
    due yet, so it is given an earlier hour's again and again. Returns how many it has done since the last call."""
    return int(server.sql(f"""BEGIN; LOCK pieces IN SHARE ROW EXCLUSIVE MODE;
        DELETE FROM pieces WHERE tier = 'host-hours' AND at < {before};
        WITH again AS (UPDATE pieces SET host_parent = NULL WHERE tier = 'batches' AND at < {before} AND host_parent > 0 RETURNING 1)
        SELECT count(*) FROM again; COMMIT; SELECT FROM enqueue_job('chores', 'expire', '', now())"""))


def restarts(server: Server, path: str) -> list[Row]:
    def ready() -> None:
        assert server.start().request("GET", path).status == 200

    times = []
    for _ in range(3):
        server.stop()
        times.append(seconds_of(ready))
    return [("Start to the first pull, with that data", f"{max(times):.2f} s", "2 s")]


@dataclass
class Stage:
    services: list[dict]
    probes: list[dict]  # services that run a build which has no samples yet
    pull_paths: list[str]
    earlier_hour: int
    stack_samples: int  # sent so far


def set_stage(server: Server, seconds: int, earlier_hosts: int) -> Stage:
    progress("registering builds, and sending an earlier hour")
    services = [service(server, f"service{number}", RELEASES) for number in range(SERVICES)]
    probes = [{"name": services[number % SERVICES]["name"], "releases": [release(server, f"probe{number}", {"sqlite": binaries()["sqlite"]})]}
              for number in range(max((seconds - 40) // PROBE_GAP_S, 0) + 1)]  # fmt: skip
    hour = (int(time.time()) // HOUR - 3) * HOUR
    earlier = finish_load(start_load(server, services, earlier_hosts, 60 * earlier_hosts, start_s=hour, step_s=1, variants=VARIANTS // 4))
    server.roll_up(600)
    paths = [f"/v1/profiles/{each['name']}-{program}/latest" for each in services for program in binaries()]
    assert all(server.request("GET", path).status == 200 for path in paths)
    return Stage(services, probes, paths, hour, earlier["uploads"]["stack_samples"])


def ingest(seconds: int = 600, hosts: int = 10_000) -> list[Row]:
    with Server(*OPTIONS) as server:
        stage = set_stage(server, seconds, SERVICES * RELEASES)
        return carry_load(server, stage, seconds, hosts) + aftermath(server, stage)


def steady(seconds: int = 90, hosts: int = 10_000) -> list[Row]:
    with Server(*OPTIONS) as server:
        stage = set_stage(server, seconds, max(math.ceil(hosts * TICK_S / HOUR), SERVICES * RELEASES))
        return carry_load(server, stage, seconds, hosts, is_steady=True)


def aftermath(server: Server, stage: Stage) -> list[Row]:
    rows = sizes(server) + restarts(server, stage.pull_paths[0])
    server.roll_up(600)
    answers = [server.request("GET", f"/v1/stacks?format=svg&wait=0&service={each['name']}") for each in stage.services]
    counted = sum(int(answer.headers["Anneal-Samples"]) for answer in answers)
    return [*rows, ("Samples in the flame graphs afterwards", f"{counted:,} of {stage.stack_samples:,}", "all")]


def carry_load(server: Server, stage: Stage, seconds: int, hosts: int, is_steady: bool = False) -> list[Row]:
    services, paths, earlier_hour = stage.services, stage.pull_paths, stage.earlier_hour
    with ThreadPoolExecutor(len(stage.probes) + 1) as pool:
        progress(f"{hosts:,} hosts upload for {seconds} s")
        before, log_before = Usage.of(server), server.sql("SELECT pg_current_wal_lsn()")
        load = start_load(server, services, hosts, hosts * seconds // 60, seconds=seconds, uploaders=64, retries=False, variants=VARIANTS,
                          pulls=PULLS_PER_S * seconds, pull_paths=paths)  # fmt: skip
        start = time.monotonic()
        finished = pool.submit(finish_load, load)
        waits = [pool.submit(probe, server, f"probe{number}-sqlite", each, 5 + number * PROBE_GAP_S) for number, each in enumerate(stage.probes)]
        usages, oldest, by_host = [], [], []
        for tick in range(TICK_S, seconds + 1, TICK_S):
            by_host.append(repeat_host_roll_ups(server, earlier_hour + HOUR) if is_steady else 0)
            time.sleep(max(start + tick - time.monotonic(), 0))
            usages.append(Usage.of(server))
            oldest.append(float(server.sql("""SELECT coalesce(date_part('epoch', now() - min(created_at)), 0) FROM pieces
                                              WHERE tier = 'batches' AND parent IS NULL""")))
            progress(f"{tick} s: {usages[-1]}, oldest batch not rolled up {oldest[-1]:.0f} s")
        report, after = finished.result(), usages[-1]
        waits, probed = zip(*(wait.result() for wait in waits))
        uploads, pulls, count = report["uploads"], report["pulls"], len(report["uploads"]["sizes"])
        log_bytes = float(server.sql(f"SELECT pg_current_wal_lsn() - '{log_before}'"))
        stage.stack_samples += uploads["stack_samples"] + sum(probed)
        cpu = [after.server_cpu - before.server_cpu, after.database_cpu - before.database_cpu, report["cpu"]]
        memory = [after.server_peak / 1e6, max(usage.database_bytes for usage in usages) / 1e6]
        return [
            ("Batches acknowledged", f"{count - uploads['refused']:,} of {count:,} in {seconds} s, from {hosts:,} hosts", "all"),
            ("Their size", f"{min(uploads['sizes']) / 1000:.0f} KB or more, {statistics.mean(uploads['sizes']) / 1000:.0f} KB on average", "100 KB"),
            ("Acknowledgement", milliseconds(uploads), "p99 250 ms"),
            ("Peak memory", "{:.0f} MB: {:.0f} for the server and {:.0f} for PostgreSQL".format(sum(memory), *memory), "1 GB"),
            ("From acknowledgement to published profile", f"{max(waits):.0f} s at most, {statistics.median(waits):.0f} s median of {len(waits)}", "60 s"),
            ("Oldest batch seen waiting for its roll-up", f"{max(oldest):.0f} s", ""),
            (f"Pulls, {PULLS_PER_S} a second of {statistics.mean(pulls['sizes']) / 1000:.0f} KB", milliseconds(pulls), "p99 20 ms"),
            *[("Earlier batches rolled up by host meanwhile", f"{statistics.mean(by_host[1:]) / TICK_S:.0f} a second", "")] * is_steady,
            ("CPU for each batch", "{:.1f} ms in the server, {:.1f} in PostgreSQL, {:.1f} in the generator".format(*(1000 * part / count for part in cpu)), ""),
            ("PostgreSQL's log for each batch", f"{log_bytes / count / 1000:.0f} KB", ""),
        ]  # fmt: skip


def sizes(server: Server) -> list[Row]:
    means = server.sql("SELECT string_agg(tier || ' ' || size, ', ' ORDER BY tier) FROM (SELECT tier, round(avg(bytes) / 1000) AS size FROM pieces GROUP BY 1) tiers")
    return [("Mean size of a piece, in KB", means, "")]


def hold_jobs(server: Server, queue: str, kind: str, subjects: str) -> None:
    """As if workers elsewhere had them. subjects is SQL."""
    server.sql(f"""INSERT INTO jobs (queue, kind, subject, run_at, lease, leased_until)
                   SELECT '{queue}', '{kind}', {subjects}, 'infinity', gen_random_uuid(), now() + interval '1 day'""")


def costs(batches: int = 600) -> list[Row]:
    """The CPU time of each stage, found by letting one run at a time."""
    with Server() as server, ThreadPoolExecutor(1) as pool:
        unregistered, rows = [{"name": "search", "releases": [{}]}], []

        def measure(label: str, work: Callable[[], object]) -> None:
            before = Usage.of(server)
            work()
            after = Usage.of(server)
            times = (after.server_cpu - before.server_cpu, after.database_cpu - before.database_cpu)
            rows.append((label, "{:.2f} ms in the server, {:.2f} in PostgreSQL".format(*(1000 * part / batches for part in times)), ""))

        def release_jobs(kind: str, column: str) -> None:
            server.sql(f"""UPDATE jobs SET lease = NULL, leased_until = NULL, run_at = now() WHERE kind = '{kind}';
                DO $$ BEGIN WHILE EXISTS (SELECT FROM pieces WHERE tier = 'batches' AND {column} IS NULL) LOOP
                PERFORM pg_sleep(0.2); END LOOP; END $$""")

        hold_jobs(server, "", "roll-up", "stream_of('search')")
        hold_jobs(server, "hosts", "roll-up-hosts", SHARDS)
        pool.submit(server.sql, f"SELECT pg_advisory_lock({ACCOUNTING_LOCK}), pg_sleep(600)")
        sleeper = wait_until(lambda: server.sql("SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"), "the lock")
        start = int(time.time()) // HOUR * HOUR - 3 * HOUR
        measure("Acknowledging a batch", lambda: finish_load(start_load(server, unregistered, batches // 60, batches, start_s=start, step_s=1, variants=VARIANTS)))
        measure("Accounting for it", lambda: (server.sql(f"SELECT pg_cancel_backend({sleeper})"), server.status()))
        measure("Rolling it up by service", lambda: release_jobs("roll-up", "parent"))
        measure("Rolling it up by host", lambda: release_jobs("roll-up-hosts", "host_parent"))
        beats = [{"sampler": f"{number % 100}", "host": f"host{number % 100}", "services": ["search"]} for number in range(batches)]
        measure("A heartbeat", lambda: [server.call("POST", "/v1/heartbeats", beat) for beat in beats])
        return rows


def day(hosts: int = 1000) -> list[Row]:
    """Each host sends one batch an hour, with 60 times the counts. The period is the dearest of its length: it ends
    just before midnight, so no roll-up of a whole day can serve it."""
    with Server() as server:
        search = service(server, "search", RELEASES)
        start = int(time.time()) // DAY * DAY - DAY - HOUR
        hold_jobs(server, "hosts", "roll-up-hosts", SHARDS)  # they would triple the time, and the query reads none
        progress(f"sending {24 * hosts:,} batches")
        sent = finish_load(start_load(server, [search], hosts, 24 * hosts, variants=VARIANTS, start_s=start, step_s=HOUR))["uploads"]["stack_samples"]
        server.status()
        wait_until(lambda: time.sleep(1) or server.sql("SELECT count(*) FROM pieces WHERE parent IS NULL") == "0", "the roll-ups", 600)
        return day_queries(server, start, hosts, sent)


def day_queries(server: Server, start: int, hosts: int, sent: int) -> list[Row]:
    def fetch(since: int, format: str) -> float:
        server.stop()
        server.start()
        output = server.scratch / "stacks"
        return seconds_of(lambda: server.anneal("stacks", "--service", "search", "--since", since, "--until", since + DAY, "--format", format, "-o", output))

    answer = server.request("GET", f"/v1/stacks?service=search&since={start}&until={start + DAY}")
    assert int(answer.headers["Anneal-Samples"]) == sent
    rows = [(f"A day of {hosts:,} hosts", f"{sent:,} samples in {answer.data.count(10):,} distinct named stacks", "")]
    for label, since, format, target in [("Its flame graph, from 24 hours' roll-ups", start, "svg", "1 s"), ("... as pprof", start, "pprof", ""),
                                         ("A calendar day's flame graph", start + HOUR, "svg", "1 s")]:  # fmt: skip
        rows.append((label, f"{statistics.median(fetch(since, format) for _ in range(3)):.2f} s", target))
    return rows + sizes(server)


def main(arguments: list[str]) -> None:
    progress("recording the programs")
    recording()
    parts = {"ingest": ingest, "steady": steady, "day": day, "costs": costs}
    rows = parts[arguments[0]](*map(int, arguments[1:])) if arguments else ingest() + steady() + day() + costs()
    print_table(["", "Measured", "Target"], rows)
