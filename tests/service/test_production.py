"""Gains in production and the fleet's ranking, from readings with known costs."""

import hashlib
import json
import string
import time
import unittest

from fixtures import Build, ServerTest
from scipy_oracle import paired_interval, welch_interval
from server import awaiting
from stack_batches import Native, encode_stacks, stack_batch

HOUR, DAY = 3600, 86400
SLOW, FAST = [1.21, 1.19, 1.26, 1.18], [1.00, 1.05, 0.99, 1.01]
THIS_HOUR = int(time.time()) // HOUR * HOUR


class ProductionTest(ServerTest):
    def setUp(self):
        super().setUp()
        self.plain = self.registered("--release", "plain", "--revision", "a", "--profile", "none")
        self.optimized = self.registered("--release", "optimized", "--revision", "a", "--profile", "ab" * 32)
        self.meter = self.server.call("PUT", f"/v1/gains/{self.name}/work", {"pushed": True})["work"]["id"]

    def ran(self, host, build, cost, starts=(THIS_HOUR - 2 * HOUR, THIS_HOUR - HOUR), seconds=HOUR, model="Zen", **more):
        """On one core. cost is CPU seconds for a unit of work, a function of the time, or None if work is pushed."""
        readings = [{"meter": self.meter, "build_id": build.id, "since": at, "until": at + seconds, "cpu_seconds": seconds} | more for at in starts]
        for reading in readings if cost else []:
            reading["work"] = seconds / (cost(reading["since"]) if callable(cost) else cost)
        self.server.call("POST", "/v1/meters", {"host": str(host), "cpu_model": model, "readings": readings})

    def side_by_side(self, **options):
        for host, (slow, fast) in enumerate(zip(SLOW, FAST)):
            self.ran(host, self.plain, slow, **options)
            self.ran(host, self.optimized, fast, **options)

    def compared(self):
        return self.server.call("GET", f"/v1/gains/{self.name}")["comparisons"][0]

    def assertInterval(self, comparison, expected):
        for key, value in expected.items():
            self.assertAlmostEqual(comparison[key], value, 6)

    def sweep(self):
        self.server.hurry("UPDATE jobs SET run_at = now() WHERE kind = 'sweep-work'")
        self.assertEqual(self.server.sql(awaiting("sweep-work") + "SELECT failures FROM jobs WHERE kind = 'sweep-work'"), "0")


class Estimates(ProductionTest):
    def test_hosts_are_the_units_and_like_is_compared_with_like(self):
        for host, (slow, fast) in enumerate(zip(SLOW, FAST)):
            self.ran(f"a{host}", self.plain, slow, instructions=2000, cycles=2000, icache_misses=20, branch_misses=8)
            self.ran(f"b{host}", self.optimized, fast, instructions=3000, cycles=2000, icache_misses=6, branch_misses=9)
            self.ran(f"b{host}", self.optimized, 9, starts=[THIS_HOUR - 5 * HOUR])
            self.ran(f"c{host}", self.optimized, 5, model="Atom", instructions=1, cycles=9)
        comparison, expected = self.compared(), welch_interval(SLOW, FAST)
        self.assertInterval(comparison, expected)
        production = comparison["production"]
        self.assertEqual((production["design"], production["hosts"], production["cpu_models"]), ("side_by_side", {"base": 4, "build": 4}, ["Zen"]))
        counters = {name: [round(value, 6) for value in (both["base"], both["build"])] for name, both in production["counters"].items()}
        self.assertEqual(counters, {"ipc": [1, 1.5], "icache_mpki": [10, 2], "branch_mpki": [4, 3]})
        self.assertIn("1.00 -> 1.50 instructions a cycle", self.server.anneal("gains", self.name).stdout)

    def test_shared_hosts_are_paired_and_save_cores(self):
        self.side_by_side()
        comparison, expected = self.compared(), paired_interval(SLOW, FAST)
        self.assertInterval(comparison, expected)
        self.assertEqual((comparison["kind"], comparison["source"], comparison["verdict"]), ("pgo", "production", "faster"))
        self.assertInterval(comparison["cores_saved"], {"value": 4 * expected["gain"], "low": 4 * expected["low"]})

    def test_a_host_that_reports_late_costs_only_its_own_readings(self):
        start = THIS_HOUR - HOUR
        self.side_by_side(starts=[start], seconds=120)
        for build in self.plain, self.optimized:
            self.ran("late", build, 7, [start + 400], 120)
        comparison = self.compared()
        self.assertInterval(comparison, paired_interval(SLOW, FAST))
        self.assertEqual((comparison["production"]["design"], comparison["production"]["hosts"]), ("side_by_side", {"base": 4, "build": 4}))

    def test_hosts_that_join_late_do_not_displace_those_that_ran_throughout(self):
        start = THIS_HOUR - HOUR
        self.side_by_side(starts=[start], seconds=600)
        for host in range(10):
            self.ran(f"late{host}", self.optimized, 7, [start + 400], 200)
        self.assertInterval(self.compared(), paired_interval(SLOW, FAST))

    def test_in_turn_by_time_of_day(self):
        change = THIS_HOUR // DAY * DAY - 7 * DAY
        for host in range(3):
            # The new build is seen more at night, when work is dear.
            self.ran(host, self.plain, lambda at: 1.1 if at % DAY else 2.2, range(change - 7 * DAY, change, DAY // 4))
            self.ran(host, self.optimized, lambda at: 1.0 if at % DAY else 2.0, range(change, change + 7 * DAY, DAY // 2))
        production = self.compared()["production"]
        self.assertEqual((production["design"], production["verdict"]), ("in_turn", "faster"))
        self.assertAlmostEqual(production["gain"], 0.1)

    def test_a_quick_rollout_is_too_little(self):
        for host in range(8):
            self.ran(host, self.plain, 1 + host / 1000, [THIS_HOUR - HOUR], 300)
            self.ran(host, self.optimized, 1.1, [THIS_HOUR - HOUR + 300], 300)
        self.assertIn("roughly -8.8%, too little data", self.server.anneal("gains", self.name, "--check").stdout)

    def test_pushed_counters(self):
        sampler = self.server.new_token("sampler", "default")

        def push(host, total, at, instance):
            body = {"host": host, "total": total, "at": THIS_HOUR - 2 * HOUR + at, "instance": instance}
            return self.server.call("POST", f"/v1/gains/{self.name}/work", body, token=sampler)["counted"]

        for build, costs in (self.plain, SLOW), (self.optimized, FAST):
            for cost in costs:
                self.ran(cost, build, None)
                half = HOUR / cost / 2
                self.assertEqual([push(str(cost), 100 + half * hour, hour * HOUR, "steady") > 0 for hour in (0, 1, 1, 2)], [False, True, False, True])
                for hour, total in enumerate([1e9, half, 2 * half]):
                    push(str(cost), total, hour * HOUR, "restarted")
        # Work that names no build cannot be shared out between two.
        self.ran("both", self.plain, None)
        self.ran("both", self.optimized, None)
        for hour in range(3):
            push("both", hour, hour * HOUR, "")
        self.assertInterval(self.compared(), welch_interval(SLOW, FAST))

        self.server.anneal("work", self.name, "--push", "7")
        self.server.anneal("work", self.name, "--off")
        self.assertRefused(self.refused("work", self.name, "--push", "8"), "--pushed")

    def test_gains_outlive_their_data(self):
        self.side_by_side(starts=[THIS_HOUR - 3 * DAY])
        for host in range(110):
            self.ran(f"other{host}", self.optimized, 1, [THIS_HOUR - 4 * DAY], 1200)
        own = f"WHERE build_id IN ('{self.plain.id}', '{self.optimized.id}')"
        self.sweep()
        self.assertEqual(self.server.sql(f"SELECT count(*), count(DISTINCT host) FROM work_periods {own}"), "104|100")
        self.assertInterval(self.compared(), paired_interval(SLOW, FAST))
        self.server.sql(f"UPDATE work_periods SET until = until - 40 * {DAY} {own}; UPDATE work_hours SET until = until - 40 * {DAY} {own}")
        self.sweep()
        self.assertEqual(self.server.sql(f"SELECT count(*) FROM work_periods {own}"), "0")
        self.assertInterval(self.compared(), paired_interval(SLOW, FAST))


class Functions(ProductionTest):
    def moved(self):
        comparison = self.compared()
        return comparison["functions_basis"], {each["function"]: round(each["change"], 2) for each in comparison["functions"]}

    def test_by_executed_code(self):
        self.server.send(self.plain.batch({"day": 5000, "night": 5000}), self.optimized.batch({"day": 1000, "night": 9000}))
        basis, changes = self.moved()
        self.assertEqual(basis, "executed code")
        self.assertLess(changes["day"], -0.1)
        self.assertGreater(changes["night"], 0.1)

    def test_names_are_demangled_unless_they_would_grow_without_bound(self):
        doubling = "_Z1f1PIiiE" + "".join(f"S_IS{step}_S{step}_E" for step in string.digits + string.ascii_uppercase)
        renamed = ("clang-19", "-g", "-Dday=_Z3daym", f"-Dnight={doubling}")
        versions = []
        for release, weight in ("1", 5000), ("2", 45000):
            build = self.registered("--release", release, compiler=renamed)
            self.server.send(build.batch({"_Z3daym": 5000, doubling: weight}))
            versions.append(hashlib.sha256(self.pull("--fresh").encode()).hexdigest())
        self.assertLessEqual({"day(unsigned long)", doubling}, self.moved()[1].keys())
        self.assertIn("day(unsigned long)", self.server.anneal("versions", self.name, *versions).stdout)

    def test_changed_inlining_moves_nothing(self):
        apart = self.registered("--release", "apart", compiler=("clang-19", "-g", "-fno-inline"))
        inlined = self.registered("--release", "inlined", compiler=("clang-19", "-g"))
        start, size = inlined.symbols["day"]
        lines = self.server.anneal("symbolize", "--binary", inlined.path, input="".join(f"{start + at:#x}\n" for at in range(size))).stdout
        in_mix = start + [frames.split()[0] for frames in lines.strip().split("\n\n")].index("mix")
        for build, mix, night in (apart, apart.symbols["mix"][0], 40), (inlined, in_mix, 20):
            stacks = {(Native(build.id, mix),): 60, (Native(build.id, build.symbols["night"][0]),): night}
            self.server.send(stack_batch(encode_stacks({"cpu": stacks}, samples=5000)))
        for host in range(3):
            self.ran(host, apart, 1.25)
            self.ran(host, inlined, 1)
        self.assertEqual(self.moved(), ("time", {"night": -0.2}))


class Ranking(ProductionTest):
    def test_ranking(self):
        self.side_by_side()
        self.compared()
        home = self.name
        builds = {}
        for self.name in "stale", "current":
            first = self.registered()
            for version, function in enumerate(["day", "night"]):
                self.server.send(first.batch({function: 1000 * 30**version}, at=time.time() - 2 * DAY))
                self.server.anneal("pull", self.name, "--fresh", "-o", self.directory / str(version))
            builds[self.name] = self.registered("--profile", self.directory / str(int(self.name == "current")))
        stranger = Build()
        self.server.send(builds["stale"].batch({"day": 3_000_000}), builds["current"].batch({"day": 6_000_000}), stranger.batch({"day": 1000}))

        ranking = json.loads(self.server.anneal("gains", "--json").stdout)
        self.assertEqual([(each["name"], each["health"]) for each in ranking["binaries"] if each["name"] != home], [("current", "current"), ("stale", "stale"), (None, "unknown")])
        self.assertEqual([each["name"] for each in ranking["opportunities"]], ["stale", home, None])
        seconds = time.time() - (THIS_HOUR - 2 * HOUR)
        self.assertAlmostEqual(ranking["cores_stale"] * seconds / 30000, 1, 2)
        self.assertAlmostEqual(ranking["cores_saved"] * seconds / (8 * HOUR), paired_interval(SLOW, FAST)["gain"], 2)
        self.assertIn("stale: rebuild it with the latest profile", self.server.anneal("gains").stdout)
        outsider = self.server.new_token("viewer", "outsider")
        self.assertEqual(self.server.call("GET", "/v1/ranking", token=outsider)["binaries"], [])

        # Neither a busier build that it follows nor a baseline that was registered after it speaks for a binary.
        self.name = home
        baseline = self.registered("--release", "baseline", "--revision", "a", "--profile", "none")
        self.server.send(self.plain.batch({"day": 9_000_000}), baseline.batch({"day": 9_000_000}))
        alone = self.server.call("GET", f"/v1/ranking?name={home}")
        (binary,) = alone["binaries"]
        self.assertEqual((binary["release"], binary["health"]), ("optimized", "current"))
        self.assertGreater(binary["cores_without_pgo"], 0.8 * binary["cores"])
        self.assertIn("older builds", binary["advice"])
        self.assertAlmostEqual(alone["cores_saved"] / ranking["cores_saved"], 1, delta=0.02)


if __name__ == "__main__":
    unittest.main()
