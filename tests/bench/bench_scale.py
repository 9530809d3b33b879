"""One server under a fleet's load, and a day's flame graph of 1,000 hosts.

Takes `ingest [SECONDS [HOSTS]]` (600 and 10,000 by default; it writes 1.1 GB a minute) or `day [HOSTS]`."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from bench_server import HOUR, Row, seconds_of
from fleet import Usage, binaries, finish_load, recording, release, service, start_load
from measure import print_table, progress
from server import Server, wait_until

SERVICES, RELEASES, PULLS_PER_S, PROBE_GAP_S, TICK_S = 10, 3, 50, 27, 15
DAY = 24 * HOUR


def percentile(values: list[int], share: float) -> int:
    return sorted(values)[int(share * (len(values) - 1))]


def milliseconds(report: dict) -> str:
    median, p99, most = (percentile(report["latencies_us"], share) / 1000 for share in (0.5, 0.99, 1))
    return f"p99 {p99:.1f} ms (median {median:.1f}, most {most:.0f})"


def probe(server: Server, name: str, host_service: dict, delay: float) -> float:
    """Sends the first batch of a name from within a busy service, and times it until a version has been published."""
    time.sleep(delay)
    finish_load(start_load(server, [host_service], hosts=1, batches=1))
    start = time.monotonic()
    while not server.call("GET", f"/v1/binaries/{name}/versions")["lines"]:
        time.sleep(0.25)
    return time.monotonic() - start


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


def ingest(seconds: int = 600, hosts: int = 10_000) -> list[Row]:
    # Every name is refreshed after every roll-up, as if all were young. By default a mature one rests for a day.
    with Server("--publish-interval", "15s") as server, ThreadPoolExecutor(32) as pool:
        progress("registering builds, and sending an earlier hour")
        services = [service(server, f"service{number}", RELEASES) for number in range(SERVICES)]
        delays = range(5, seconds - 25, PROBE_GAP_S)
        probes = [{"name": services[number % SERVICES]["name"], "releases": [release(server, f"probe{number}", {"sqlite": binaries()["sqlite"]})]}
                  for number in range(len(delays))]  # fmt: skip
        earlier_hour, earlier_hosts = (int(time.time()) // HOUR - 3) * HOUR, max(-(-hosts * TICK_S // HOUR), SERVICES)
        earlier = finish_load(start_load(server, services, earlier_hosts, 60 * earlier_hosts, start_s=earlier_hour, step_s=60))
        server.roll_up()
        paths = [f"/v1/profiles/{each['name']}-{program}/latest" for each in services for program in binaries()]
        assert all(server.request("GET", path).status == 200 for path in paths)

        progress(f"{hosts:,} hosts upload for {seconds} s")
        before, log_before, start = Usage.of(server), server.sql("SELECT pg_current_wal_lsn()"), time.monotonic()
        load = start_load(server, services, hosts, hosts * seconds // 60, seconds=seconds, uploaders=64, retries=False,
                          pulls=PULLS_PER_S * seconds, pull_paths=paths)  # fmt: skip
        finished = pool.submit(finish_load, load)
        waits = [pool.submit(probe, server, f"probe{number}-sqlite", probes[number], delay) for number, delay in enumerate(delays)]
        usages, oldest, by_host = [], [], 0
        repeat_host_roll_ups(server, earlier_hour + HOUR)
        for tick in range(TICK_S, seconds + 1, TICK_S):
            time.sleep(max(start + tick - time.monotonic(), 0))
            usages.append(Usage.of(server))
            oldest.append(float(server.sql("""SELECT coalesce(date_part('epoch', now() - min(created_at)), 0) FROM pieces
                                              WHERE tier = 'batches' AND parent IS NULL""")))
            by_host += repeat_host_roll_ups(server, earlier_hour + HOUR)
            progress(f"{tick} s: {usages[-1]}, oldest batch not rolled up {oldest[-1]:.0f} s, {by_host} rolled up by host")
        report, waits, after = finished.result(), [wait.result() for wait in waits], usages[-1]
        uploads, pulls, count = report["uploads"], report["pulls"], len(report["uploads"]["sizes"])
        log_bytes = float(server.sql(f"SELECT pg_current_wal_lsn() - '{log_before}'"))

        server.status()
        counted = int(server.request("GET", "/v1/stacks?format=svg&wait=0").headers["Anneal-Samples"])
        probed = int(server.request("GET", "/v1/stacks?format=svg&wait=0&host=host0").headers["Anneal-Samples"])
        assert 0 <= counted - uploads["stack_samples"] - earlier["uploads"]["stack_samples"] <= probed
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
            ("Earlier batches rolled up by host meanwhile", f"{by_host:,}", ""),
            ("CPU for each batch", "{:.1f} ms in the server, {:.1f} in PostgreSQL, {:.1f} in the generator".format(*(1000 * part / count for part in cpu)), ""),
            ("PostgreSQL's log for each batch", f"{log_bytes / count / 1000:.0f} KB", ""),
            *sizes(server),
            *restarts(server, paths[0]),
        ]  # fmt: skip


def sizes(server: Server) -> list[Row]:
    means = server.sql("SELECT string_agg(tier || ' ' || size, ', ' ORDER BY tier) FROM (SELECT tier, round(avg(bytes) / 1000) AS size FROM pieces GROUP BY 1) tiers")
    return [("Mean size of a piece, in KB", means, "")]


def day(hosts: int = 1000) -> list[Row]:
    """Each host sends one batch an hour, with 60 times the counts. The period is the dearest of its length: it ends
    just before midnight, so no roll-up of a whole day can serve it."""
    with Server() as server:
        search = service(server, "search", RELEASES)
        start = int(time.time()) // DAY * DAY - DAY - HOUR
        # They would triple the time that this takes, and the query reads none of them.
        server.sql("""INSERT INTO jobs (queue, kind, subject, run_at, lease, leased_until) SELECT '', 'roll-up-hosts', shard,
                      'infinity', gen_random_uuid(), now() + interval '1 day' FROM generate_series(0, 63) shard""")
        progress(f"sending {24 * hosts:,} batches")
        sent = finish_load(start_load(server, [search], hosts, 24 * hosts, start_s=start, step_s=HOUR))["uploads"]["stack_samples"]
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
    parts = {"ingest": ingest, "day": day}
    rows = parts[arguments[0]](*map(int, arguments[1:])) if arguments else ingest() + day()
    print_table(["", "Measured", "Target"], rows)
