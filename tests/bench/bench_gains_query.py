"""How long `anneal gains` takes on the most data that a name keeps."""

from harness import ANNEAL
from measure import cost_of, median, print_table
from server import Server

BUILDS, HOSTS, DAYS, ROUNDS = 5000, 100, 15, 3

FILL = """
INSERT INTO builds (name_id, build_id, release, revision, profile, is_public, registered_at)
SELECT id, md5(i::text), i, i / 2, CASE WHEN i % 2 = 1 THEN md5('profile') ELSE 'none' END, false, now() + i * interval '1 s'
FROM names, generate_series(0, {builds} - 1) i;
INSERT INTO work_periods
SELECT id, CASE holds WHEN 'work' THEN '' ELSE md5(({builds} - 1 - host % 2)::text) END, host, hour * 3600, 'unit', holds, 'model',
       hour * 3600, hour * 3600 + 3600, 3600, 3600, 1000 + 100 * random(), 0, 0, 0, 0, 0
FROM names, generate_series(1, 2 * {hosts}) host, unnest('{holds}'::text[]) holds,
     generate_series(extract(epoch FROM now())::bigint / 3600 - {days} * 24, extract(epoch FROM now())::bigint / 3600) hour;
INSERT INTO work_hours SELECT name_id, build_id, period / 3600, sum(cpu_seconds), min(since), max(until)
FROM work_periods WHERE holds <> 'work' GROUP BY 1, 2, 3;
ANALYZE
"""


def main(arguments: list[str]) -> None:
    rows = []
    with Server() as server:
        server.call("PUT", "/v1/binaries/large/builds/" + "ab" * 20, {})
        for label, holds in ("Read by samplers", "{both}"), ("Pushed", "{cpu,work}"):
            server.sql("DELETE FROM builds; TRUNCATE work_periods, work_hours, gain_records")
            server.sql(FILL.format(builds=BUILDS, hosts=HOSTS, days=DAYS, holds=holds))
            commands = ["gains", "large", "--require-data"], ["gains"]
            rows.append([label, *(f"{median([cost_of(ANNEAL, *words, env=server.env) for _ in range(ROUNDS)]).wall:.2f} s" for words in commands)])
    print_table(["Work", "`anneal gains NAME`", "`anneal gains`"], rows)
