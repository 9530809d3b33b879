"""Roll-ups, retention, the disk budget and overload."""

import hashlib
import os
import random
import time
import unittest
import uuid
from collections import Counter
from datetime import datetime, timezone

from batches import batch
from cluster import Installation, Postgres
from fixtures import Build, shares
from server import wait_until
from stack_batches import Incomplete, Native, encode_stacks, read_folded, stack_batch, telemetry_batch

HOUR, DAY = 3600, 86400
# Noon of a day that is over, so that all its roll-ups are due.
NOON = (int(time.time()) // DAY - 3) * DAY + 12 * HOUR


def setUpModule():
    global POSTGRES
    POSTGRES = unittest.enterModuleContext(Postgres())


def iso(when):
    return datetime.fromtimestamp(when, timezone.utc).isoformat()


class HistoryTest(unittest.TestCase):
    """Horizons are the whole server's, so each test has a server and a database of its own."""

    def start(self, *options):
        installation = Installation(POSTGRES, None)
        self.store = installation.blobs.path
        self.server = self.enterContext(installation.replica("--publish-interval", "0", *options))
        self.build = Build()
        self.server.anneal("register", "app", self.build.path)

    def pull(self, select=""):
        response = self.server.request("POST", f"/v1/profiles/app/fresh?format=llvm-text&select={select}")
        self.assertEqual(response.status, 200, response.data)
        return response.data.decode()

    def folded(self, query="since=80d&group_by=none"):
        response = self.server.request("GET", f"/v1/stacks?wait=0&{query}")
        self.assertIn(response.status, (200, 404), response.data)
        return read_folded(response.data.decode()) if response.status == 200 else {}

    def accounts(self):
        profile = self.server.status("app")["profile"]
        return {"used": profile["used"]} | {line["reason"]: line["count"] for line in profile["unused"]}

    def blobs(self, tier):
        return [self.store / key for key in self.server.sql(f"SELECT blob FROM pieces WHERE tier = '{tier}'").split()]

    def roll_up(self):
        """Afterwards no job reads or writes a blob."""
        self.server.roll_up()
        self.server.settle()

    def hold_roll_ups(self, service=""):
        """As if a worker elsewhere were stuck in that service's job."""
        stream = uuid.UUID(hashlib.md5(service.encode()).hexdigest())
        self.server.sql(f"""INSERT INTO jobs (queue, kind, subject, run_at, lease, leased_until)
                            VALUES ('', 'roll-up', '{stream}', 'infinity', gen_random_uuid(), now() + interval '1 hour')""")
        return stream

    def release_roll_ups(self):
        self.server.hurry("UPDATE jobs SET lease = NULL, leased_until = NULL, run_at = now() WHERE leased_until > now() + interval '10 minutes'")

    def both(self, samples, stacks, **details):
        return batch(self.build.running(samples), more=[(15, encode_stacks({"cpu": stacks}))], **details)


class RollUps(HistoryTest):
    def test_answers_stay_the_same_as_batches_are_rolled_up_and_expire(self):
        self.start()
        chance, sent = random.Random(3), []
        module = Native("ab" * 20, 64, "/lib.so")
        for _ in range(90):
            at = NOON - chance.choice([0, 0, 1, 1, 4, 9, 20]) * DAY - chance.randrange(2 * HOUR)
            terms = {"at": at, "service": chance.choice("st"), "host": chance.choice("aab"), "labels": {"zone": chance.choice("xy")}}
            stacks = {chance.choice([tuple, Incomplete])(chance.choices(["f", "g", module], k=chance.randint(1, 4))): chance.randint(1, 10**9) for _ in range(4)}
            sent.append((terms, {name: chance.randrange(1, 5000) for name in ("day", "night")}, stacks))
        sent.append(({"at": NOON, "service": "s", "host": "rogue", "labels": {}}, {"load_test": 10**8}, {("spin",): 1}))

        def expected(passes, group=None, through=None):
            sums = Counter()
            for terms, _, stacks in sent:
                for stack, weight in stacks.items():
                    names = ([terms[group]] if group else []) + ["[incomplete]"] * isinstance(stack, Incomplete)
                    if passes(terms) and (not through or through in stack):
                        sums[";".join(names + ["lib.so+0x40" if frame == module else frame for frame in stack])] += weight
            return sums

        def check_stacks():
            midnight, minute = NOON - 12 * HOUR - 9 * DAY, NOON - DAY - 37 * 60
            for query, sums in {
                "since=80d&group_by=service": expected(lambda terms: True, "service"),
                "since=80d&group_by=host": expected(lambda terms: True, "host"),
                f"since=80d&group_by=none&build_id={module.build_id}": expected(lambda terms: True, through=module),
                "since=80d&service=s&select=zone%3Dx": expected(lambda terms: terms["service"] == "s" and terms["labels"] == {"zone": "x"}),
                f"since={midnight}&host=b&group_by=none": expected(lambda terms: terms["host"] == "b" and terms["at"] >= midnight),
                f"since={minute}&until={NOON - 1234}&service=t": expected(lambda terms: terms["service"] == "t" and minute <= terms["at"] < NOON - 1234),
            }.items():
                self.assertEqual(self.folded(query), sums, query)

        def profiles():
            return [self.pull(select) for select in ("", "service%3Dt", "host%3Db", "zone%3Dy")]

        self.server.sql("UPDATE jobs SET lease = gen_random_uuid(), leased_until = now() + interval '1 hour' WHERE kind = 'expire'")
        self.hold_roll_ups("s"), self.hold_roll_ups("t")
        self.server.send(*(self.both(samples, stacks, **terms) for terms, samples, stacks in sent))
        from_batches = profiles()
        check_stacks()
        self.assertEqual(self.server.sql("SELECT count(*) FROM pieces WHERE tier <> 'batches'"), "0")
        self.assertLess(shares(from_batches[0])["load_test"], 0.7)

        self.release_roll_ups()
        self.roll_up()
        for path in self.store.glob("sums/*"):
            path.unlink()
        oldest = dict(line.split("|") for line in self.server.sql(f"SELECT tier, ({NOON} - min(at)) / {DAY} FROM pieces GROUP BY 1").split())
        self.assertEqual(oldest, {"batches": "0", "minutes": "1", "host-hours": "4", "hours": "20", "days": "20", "host-days": "20"})
        self.assertEqual(profiles(), from_batches)
        check_stacks()
        stored = {path for folder in ("batches", "rollups") for path in (self.store / folder).rglob("*") if path.is_file()}
        self.assertEqual(stored, {path for tier in oldest for path in self.blobs(tier)})

        self.server.anneal("exclude", "app", "--host", "a")
        self.server.anneal("exclude", "app", "--host", "rogue")
        self.assertEqual(self.pull(), from_batches[2])

    def test_a_period_is_widened_to_what_is_kept_of_it(self):
        self.start()
        old = NOON - 10 * DAY
        self.server.send(self.both({"day": 100}, {("a",): 1}, at=old - 2 * HOUR), self.both({"load_test": 100}, {("b",): 1}, at=old + 60),
                         self.both({"night": 100}, {("c",): 1}, at=old + 1800), self.both({"day": 1}, {("d",): 1}, at=NOON))  # fmt: skip
        self.roll_up()
        period = f"since={old + 30}&until={old + 90}&group_by=none"
        self.assertEqual(self.folded(period), {"b": 1, "c": 1})
        self.assertEqual(self.folded(period + "&host=host"), {"a": 1, "b": 1, "c": 1})
        self.server.anneal("exclude", "app", "--since", iso(old + 30), "--until", iso(old + 90))
        self.assertEqual(self.accounts(), {"used": 101, "excluded or not selected": 200})

    def test_a_batch_counts_once_after_it_has_expired_and_a_late_one_joins_its_day(self):
        self.start()
        first = self.both({"day": 100}, {("a",): 1}, at=NOON - 10 * DAY)
        self.server.send(first, self.both({"day": 1}, {("b",): 1}, at=NOON))
        self.roll_up()
        self.assertTrue(self.server.call("POST", "/v1/batches", first)["duplicate"])
        self.server.send(self.both({"day": 20}, {("a",): 5}, at=NOON - 10 * DAY))
        for _ in range(2):
            self.assertEqual((self.accounts(), self.folded(), self.folded("since=80d&host=host&service=")), ({"used": 121}, *[{"a": 6, "b": 1}] * 2))
            self.roll_up()
        self.assertEqual(len(self.blobs("days")), 2)

    def test_workers_that_race_for_a_step_count_it_once(self):
        self.start()
        stream = self.hold_roll_ups()
        self.server.send(*(self.both({"day": 10}, {("a",): 1}, at=NOON - 50 * number) for number in range(60)))
        self.server.status()
        # Two spellings of the subject make two jobs of it.
        self.server.sql(f"SELECT enqueue_job('', 'roll-up', subject, now()) FROM unnest(ARRAY['{stream.hex}', '{{{stream}}}']) subject")
        self.release_roll_ups()
        self.roll_up()
        self.assertEqual((self.accounts(), self.folded()), ({"used": 600}, {"a": 60}))
        self.assertEqual(self.server.sql("SELECT DISTINCT sum(batches) FROM pieces GROUP BY tier"), "60")

    def test_a_refresh_leaves_a_crowd_of_new_batches_to_their_roll_up(self):
        self.start()
        self.server.send(self.build.batch({"day": 10**6}, at=NOON))
        self.roll_up()
        self.hold_roll_ups()
        self.server.send(*(self.build.batch({"night": 10**5}, at=NOON) for _ in range(30)))
        self.server.status()
        self.server.hurry("SELECT enqueue_job('', 'refresh', 'app', now())")
        wait_until(lambda: self.server.sql("SELECT count(*) FROM jobs WHERE kind = 'refresh'") == "0", "the refresh")
        self.assertEqual(self.server.sql("SELECT samples FROM versions"), str(10**6))
        self.release_roll_ups()
        self.server.settle()
        self.assertEqual(self.server.sql("SELECT max(samples) FROM versions"), str(4 * 10**6))

    def test_a_large_roll_up_keeps_its_total_and_its_heavy_stacks(self):
        self.start()
        for part in "pq":
            rare = {("main", f"{part}{a}", *[f"f{b}"] * 40): 1 for a in range(55) for b in range(55)}
            self.server.send(stack_batch({"cpu": rare | {("main", "hot", "leaf"): 1000}}, at=NOON))
        self.roll_up()
        stacks = self.folded()
        self.assertEqual((stacks["main;hot;leaf"], stacks["main;p7;[rare]"], sum(stacks.values())), (2000, 55, 2000 + 2 * 55 * 55))


class Damage(HistoryTest):
    def test_a_damaged_batch_is_counted_and_left_out(self):
        self.start()
        self.hold_roll_ups()
        lost = self.build.batch({"day": 100})
        self.server.send(lost, self.build.batch({"night": 50}))
        self.server.status()
        next(path for path in self.blobs("batches") if path.read_bytes().startswith(lost)).write_bytes(lost[:-1])
        for _ in range(2):
            self.assertEqual(self.accounts(), {"used": 50, "in batches that were damaged in storage": 100})
            self.release_roll_ups()
            self.roll_up()

    def test_a_damaged_roll_up_is_made_again_while_its_children_are_kept(self):
        self.start()
        self.server.send(*(self.both({"day": 100}, {("a",): 1}, at=NOON - age, host=host) for age in (0, 90, 9 * DAY) for host in "ab"))
        self.roll_up()
        for path in self.blobs("days") + self.blobs("minutes") + self.blobs("host-hours"):
            path.write_bytes(b"?" + path.read_bytes()[1:])
        for path in self.store.glob("sums/*"):
            path.unlink()
        self.assertEqual((self.folded(), self.folded(f"since={NOON - 120}&host=a&service=")), ({"a": 6}, {"a": 2}))
        self.assertEqual(self.accounts(), {"used": 600})
        self.assertFalse(any(path.read_bytes().startswith(b"?") for path in self.blobs("days")))

        # Without what a host did on a day, it cannot be taken out of that day.
        for path in self.blobs("host-days"):
            path.unlink()
        self.server.anneal("exclude", "app", "--host", "b")
        self.assertEqual(self.accounts(), {"used": 200, "in batches that were damaged in storage": 100, "excluded or not selected": 300})


class Bounds(HistoryTest):
    def test_retention_counts_from_the_newest_sample_and_spares_versions(self):
        self.start("--keep-days", "5d")
        self.server.send(self.both({"day": 100}, {("a",): 1}, at=NOON - 20 * DAY))
        self.server.send(*(telemetry_batch({"ipc": ipc}, at=NOON - 20 * DAY + ipc) for ipc in (1, 2)))
        profile = self.pull()
        self.server.anneal("pin", "app", self.server.sql("SELECT digest FROM versions"))
        self.roll_up()
        self.assertEqual(self.folded(), {"a": 1})

        self.server.send(self.both({"night": 100}, {("b",): 1}, at=NOON))
        self.roll_up()
        self.assertEqual((self.folded(), shares(self.pull())), ({"b": 1}, {"night": 1}))
        self.assertEqual(self.server.sql("SELECT (SELECT count(*) FROM batch_ids), count(*) FROM build_hours"), "1|1")
        self.assertEqual(self.server.sql("SELECT readings FROM host_readings"), '{"ipc": 1.5}')
        self.assertEqual(self.server.request("GET", "/v1/profiles/app/latest?format=llvm-text").data.decode(), profile)
        refusal = self.server.request("POST", "/v1/batches", self.build.batch({"day": 1}, at=NOON - 6 * DAY))
        self.assertEqual(refusal.status, 422)
        self.assertIn(b"before the oldest day", refusal.data)

    def stored_bytes(self):
        return sum(path.stat().st_size for tier in "batches minutes hours days host-hours host-days".split() for path in self.blobs(tier))

    def test_the_disk_budget_gives_up_detail_before_history(self):
        self.start("--disk-budget", "1M")
        stacks = {(os.urandom(1000).hex(),): 1 for _ in range(50)}  # 50 KB in every piece
        expected = Counter()

        def fill(days):
            for day in days:
                for minute in range(3):
                    message = stack_batch({"cpu": stacks}, at=NOON - day * DAY - 60 * minute)
                    wait_until(lambda: self.server.request("POST", "/v1/batches", message).status == 200 or self.roll_up(), "room")
                    expected.update({stack[0]: 1 for stack in stacks})
                self.roll_up()
                self.assertLess(self.stored_bytes(), 1 << 20)

        fill([9, 8, 7])
        self.assertEqual((self.folded(), self.folded("since=80d&host=host&service=")), (expected, expected))
        self.assertEqual(self.blobs("batches"), [])
        fill([6, 5, 4, 3, 2])
        self.assertIn(set(self.folded().values()), [{3 * days} for days in range(4, 8)])
        self.assertEqual(set(self.folded(f"since={NOON - 2 * DAY - 12 * HOUR}&service=").values()), {3})
        self.assertIn("see --disk-budget", self.server.log)

    def assertBusy(self, phrase):
        response = wait_until(lambda: (reply := self.server.request("POST", "/v1/batches", batch())).status != 200 and reply, "a refusal")
        self.assertEqual(response.status, 429)
        self.assertGreater(int(response.headers["Retry-After"]), 0)
        self.assertIn(phrase, response.data.decode())

    def test_a_full_budget_and_a_backlog_refuse_batches_until_they_pass(self):
        self.start("--disk-budget", "4M")
        self.hold_roll_ups()
        self.server.send(self.build.batch({"day": 1}))
        self.server.status()
        self.server.sql("INSERT INTO dropped_blobs VALUES ('rollups/large', 5000000, 'infinity')")
        self.assertBusy("--disk-budget")
        self.server.sql("""DELETE FROM dropped_blobs; INSERT INTO pieces (tier, at, stream, service, blob, bytes, batches, digest,
            builds, events, created_at) SELECT tier, at, stream, service, n, 0, 1, 0, '{}', '{}', now() - interval '3 minutes'
            FROM pieces, generate_series(1, 1000) n WHERE parent IS NULL""")
        wait_until(lambda: "fallen behind" in self.server.log, "the backlog to be seen")
        self.assertBusy("fallen behind")
        self.server.sql("DELETE FROM pieces WHERE bytes = 0")
        wait_until(lambda: self.server.request("POST", "/v1/batches", batch()).status == 200, "a batch to be taken")


unittest.main()
