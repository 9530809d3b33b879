"""What goes into a name's profile, and when its latest version moves."""

import json
import random
import re
import shutil
import time
import unittest
from datetime import datetime, timezone

from batches import batch, build_id_of
from fixtures import PROFILING, Build, ServerTest, running, shares, symbols_of
from harness import run

HOUR, DAY = 3600, 86400
NOW = int(time.time()) // HOUR * HOUR - HOUR // 2
READY = 1_000_000


def iso(when):
    return datetime.fromtimestamp(when, timezone.utc).isoformat()


class Merging(ServerTest):
    OPTIONS = ("--publish-interval", "0")

    def fresh(self, *options):
        return shares(self.pull("--fresh", *options))

    def versions(self):
        self.server.settle()
        return json.loads(self.server.anneal("versions", self.name, "--json").stdout)["lines"][0]["versions"]

    def unused(self):
        profile = self.server.status(self.name)["profile"]
        return {"used": profile["used"]} | {line["reason"]: line["count"] for line in profile["unused"]}

    def test_builds_are_weighted_by_cpu_time(self):
        old, new = self.registered("--release", "1"), self.registered("--release", "2")
        self.server.send(old.batch({"day": 300}), new.batch({"night": 100}))
        self.assertEqual(self.fresh(), {"day": 0.75, "night": 0.25})
        self.assertEqual(self.fresh("--release", "1"), {"day": 1})
        self.assertEqual(self.fresh("--build-id", new.id.upper()), {"night": 1})

    def test_a_new_build_inherits_the_profile(self):
        self.server.send(self.registered().batch({"day": 100}))
        before = self.pull()
        new = self.registered()
        result = self.server.anneal("pull", self.name, "-o", "-", "--format", "llvm-text")
        self.assertEqual(result.stdout, before)
        self.assertIn(new.id, result.stderr)
        self.assertAlmostEqual(self.server.status(self.name)["served"]["match"], 1)

    def test_the_profile_follows_lines_into_the_newest_build(self):
        def release(shift):
            source, path = self.directory / "day.c", self.directory / f"release{shift}"
            body = "\n" * shift + "".join(f"  if (p[{n}] > v)\n    p[{n + 9}] = v = v * {n + 3} + p[v & 7];\n" for n in range(6))
            source.write_text(f"long day(long *p, long v)\n{{\n{body}  return v;\n}}\n")
            run(*PROFILING, "-O2", "-shared", "-Wl,--build-id", source, "-o", path)
            self.server.anneal("register", self.name, path)
            return path

        def offsets():
            return [int(offset) for offset in re.findall(r"^ (\d+): [1-9]", self.pull("--fresh"), re.M) if int(offset) < 1000]

        old = release(0)
        self.server.send(batch(running(build_id_of(old), symbols_of(old), {"day": 100})))
        before = offsets()
        self.assertGreater(len(before), 10)
        release(3)
        self.assertEqual(offsets()[-10:], [offset + 3 for offset in before[-10:]])

    def test_only_compatible_builds_merge(self):
        clang, gcc = self.registered(), self.registered(compiler=("gcc", "-g"))
        self.server.send(clang.batch({"day": 100}), gcc.batch({"night": 300}))
        self.assertEqual(self.fresh(), {"day": 1})
        self.server.anneal("pull", self.name, "--format", "gcc12", "-o", self.directory / "gcc")
        names = (self.directory / "gcc").read_bytes()
        self.assertTrue(b"night\0" in names and b"day\0" not in names)
        self.assertEqual(self.unused(), {"used": 300, "in builds of another compiler or architecture": 100})
        self.assertRefused(self.refused("pull", self.name, "-o", "-", "--format", "go"), "use the format gcc12")
        self.assertRefused(self.refused("pull", self.name, "-o", "-", "--arch", "arm64"), "no build for arm64")
        self.assertEqual(self.fresh("--arch", "amd64"), {"day": 1})

    def test_samples_halve_in_a_week_and_end_after_five(self):
        build = self.registered()
        self.server.send(build.batch({"load_test": 9000}, at=NOW - 35 * DAY), build.batch({"day": 100}, at=NOW - 7 * DAY))
        self.server.send(build.batch({"night": 100}, at=NOW))
        self.assertEqual(self.fresh(), {"day": 0.33, "night": 0.67})
        self.assertEqual(self.unused(), {"used": 200, "too old": 9000})

    def test_a_retired_build_fades_alike(self):
        old, new = self.registered(), self.registered()
        self.server.send(old.batch({"day": 100, "elsewhere": 8}, at=NOW - 14 * DAY), new.batch({"night": 100}, at=NOW - 7 * DAY))
        self.assertEqual(self.fresh(), {"day": 0.33, "night": 0.67})
        self.server.send(new.batch({"night": 25}, at=NOW))
        self.assertEqual(self.fresh(), {"day": 0.25, "night": 0.75})
        self.assertEqual(sorted(self.unused().values()), [8, 225])
        self.server.send(old.batch({"load_test": 600}, at=NOW - 14 * DAY))
        self.assertEqual(self.fresh(), {"day": 0.1, "night": 0.3, "load_test": 0.6})

    def test_of_many_builds_the_newest_and_the_busiest_go_in(self):
        builds = [self.registered() for _ in range(18)]
        work = [{"load_test": 5}] * 2 + [{"day": 6}] * 15 + [{"night": 2}]
        self.server.send(*(build.batch(samples) for build, samples in zip(builds, work)))
        self.assertEqual(self.fresh(), {"day": 0.98, "night": 0.02})
        self.assertEqual(self.unused(), {"used": 92, "in builds that ran too little to matter": 10})

    def test_a_clock_in_the_future_ages_nothing(self):
        build = self.registered()
        self.server.send(build.batch({"day": 100}), build.batch({"night": 100}, at=NOW + 400 * DAY))
        self.assertEqual(self.fresh(), {"day": 0.5, "night": 0.5})

    def test_no_host_dominates(self):
        old, new = self.registered(), self.registered()
        self.server.send(*(old.batch({"day": 1000}, host=f"host{number}") for number in range(8)))
        self.server.send(old.batch({"load_test": 10**7}, host="rogue"), new.batch({"load_test": 10**8}, host="rogue"))
        self.assertEqual(self.fresh(), {"day": 0.8, "load_test": 0.2})
        self.assertEqual(self.server.status(self.name)["profile"]["capped_host"], "rogue")

    def test_a_few_stray_samples_do_not_cap_the_only_real_host(self):
        build = self.registered()
        self.server.send(build.batch({"day": 9900}), build.batch({"night": 100}, host="laptop"))
        self.assertEqual(self.fresh(), {"day": 0.99, "night": 0.01})

    def test_selectors(self):
        build = self.registered()
        self.server.send(
            build.batch({"day": 100}, service="web", labels={"zone": "it's \"eu\""}, at=NOW - 3 * HOUR),
            build.batch({"night": 100}, service="web", labels={"zone": "us"}, at=NOW - 60),
            build.batch({"load_test": 200}, service="index", host="other", at=NOW + 60),
        )
        self.assertEqual(self.fresh("--select", "service=web"), {"day": 0.5, "night": 0.5})
        self.assertEqual(self.fresh("--select", "service=web", "--select", "zone=it's \"eu\""), {"day": 1})
        self.assertEqual(self.fresh("--select", "host=other"), {"load_test": 1})
        self.assertEqual(self.fresh("--select", f"since={iso(NOW - HOUR)},until={iso(NOW)}"), {"night": 1})
        self.assertRefused(self.refused("pull", self.name, "-o", "-", "--select", "zone=mars"), "400 are excluded or not selected")
        self.assertRefused(self.refused("pull", self.name, "-o", "-", "--select", "since=01/02/2027"), "not a time", status=2)

    def test_order_of_arrival_and_stored_sums_make_no_difference(self):
        chance, build = random.Random(5), Build()
        twin = Build()
        work = [
            ({name: chance.randrange(1, 5000) for name in ("day", "night", "load_test")},
             {"at": NOW - chance.randrange(9) * DAY - chance.randrange(3) * HOUR, "host": chance.choice("aaaaaaab")})
            for _ in range(40)
        ]  # fmt: skip
        self.server.anneal("register", "twin", twin.path)
        self.server.anneal("register", self.name, build.path)
        for samples, details in chance.sample(work, len(work)):
            self.server.send(build.batch(samples, **details))
            self.assertEqual(self.server.request("POST", f"/v1/profiles/{self.name}/fresh").status, 200)
        self.server.send(*(twin.batch(samples, **details) for samples, details in work))
        expected = self.server.anneal("pull", "twin", "--fresh", "--format", "llvm-text", "-o", "-").stdout
        self.assertEqual(self.pull("--fresh"), expected)

        self.server.settle()
        for number, path in enumerate((self.server.data / "blobs/sums").iterdir()):
            path.write_bytes(path.read_bytes()[:-1] + b"?" if number % 2 else b"")
        self.assertEqual(self.pull("--fresh"), expected)

    def test_a_refresh_reads_no_old_batch(self):
        build = self.registered()
        self.server.send(*(build.batch({"day": 100}, at=NOW - hours * HOUR) for hours in range(3)))
        self.pull("--fresh")
        self.server.settle()
        shutil.rmtree(self.server.data / "blobs/batches")
        self.server.send(build.batch({"night": 100}, at=NOW))
        self.assertEqual(self.fresh(), {"day": 0.75, "night": 0.25})

    def test_a_mistyped_release_or_key_suggests_the_right_one(self):
        build = Build()
        self.server.anneal("register", self.name, build.path, "--release", "4.2-rc1")
        self.server.send(build.batch({"day": 100}, service="shop"))
        for options, remedy in (["--release", "4.2rc1"], "did you mean '4.2-rc1'?"), (["--select", "sevice=shop"], "select by 'service'?"):
            self.assertRefused(self.refused("pull", self.name, "-o", self.directory / "profile", *options), remedy)

    def test_exclude_and_unregister(self):
        good, bad = self.registered(), self.registered()
        self.server.send(good.batch({"day": 100}, at=NOW - 600), good.batch({"load_test": 100}, at=NOW, host="lab"))
        self.server.send(bad.batch({"night": 200}, at=NOW - 600))
        everything = self.pull("--fresh")
        for options, expected in [
            (["--host", "lab"], {"day": 0.33, "night": 0.67}),
            (["--since", iso(NOW - 60), "--until", iso(NOW + 60)], {"day": 0.33, "night": 0.67}),
            (["--since", "3d", "--until", iso(NOW - 60)], {"load_test": 1}),
            (["--build-id", bad.id], {"day": 0.5, "load_test": 0.5}),
            (["--build-id", good.id, "--host", "host"], {"load_test": 0.33, "night": 0.67}),
        ]:
            self.server.anneal("exclude", self.name, *options)
            self.assertEqual(self.fresh(), expected)
            self.assertEqual(sum(self.unused().values()), 400)
            self.server.anneal("exclude", self.name, "--undo", self.server.status(self.name)["exclusions"][0]["id"])
        self.assertEqual(self.pull("--fresh"), everything)
        self.server.anneal("unregister", self.name, "--build-id", bad.id)
        self.assertEqual(self.fresh(), {"day": 0.5, "load_test": 0.5})
        self.assertRefused(self.refused("exclude", self.name), "exclude everything", status=2)

    def test_steady_work_and_a_daily_cycle_publish_nothing_and_drift_does(self):
        build = self.registered()

        def run_hours(hours):
            for hour in hours:
                work = {"day" if hour % 24 < 12 else "night": READY + hour}
                self.server.send(build.batch(work, at=NOW - (60 - hour) * HOUR))

        run_hours(range(24))
        first = self.pull("--fresh")
        count = len(self.versions())
        for start in range(24, 60, 6):
            run_hours(range(start, start + 6))
            self.assertEqual(len(self.versions()), count)
            self.assertLess(self.server.status(self.name)["served"]["drift"], 0.01)
        self.assertEqual(self.pull(), first)

        self.server.send(build.batch({"load_test": 40 * READY}, at=NOW))
        newest, before = self.versions()[:2]
        self.assertEqual((newest["reason"], newest["parent"]), ("drift", before["digest"]))
        self.assertIn("load_test", shares(self.pull()))
        changes = self.server.anneal("versions", self.name, before["digest"][:8], newest["digest"][:8]).stdout
        self.assertRegex(changes, r"0\.0% -> +\d+\.\d%  load_test")

    def test_a_young_profile_grows_without_drift(self):
        build = self.registered()
        for samples, expected in [(100, 1), (100, 1), (300, 2), (READY, 3), (9 * READY, 3)]:
            self.server.send(build.batch({"day": samples}))
            self.assertEqual(len(self.versions()), expected)

    def test_pin_and_unpin(self):
        build = self.registered()
        self.server.send(build.batch({"day": READY}))
        good, version = self.pull(), self.versions()[0]["digest"]
        self.server.send(build.batch({"night": READY}))
        self.assertEqual(len(self.versions()), 2)
        self.server.anneal("pin", self.name, version[:8])
        self.assertEqual(self.pull(), good)
        self.assertEqual(self.fresh(), {"day": 0.5, "night": 0.5})
        self.assertEqual(self.pull(), good)
        self.registered("--release", "7", "--profile", version[:10])
        self.assertRegex(self.server.anneal("versions", self.name).stdout, r"\[pinned\]\n.*built into 7")
        self.server.anneal("unpin", self.name)
        self.assertEqual(shares(self.pull()), {"day": 0.5, "night": 0.5})
        self.assertEqual(self.pull("--version", version), good)

    def test_bolt_is_for_exactly_the_newest_build(self):
        old, new = self.registered(), Build()
        self.server.anneal("register", self.name, "--build-id", new.id)
        self.server.send(old.batch({"day": 100}), new.batch({"night": 100}))
        text = self.server.anneal("pull", self.name, "--format", "bolt", "-o", "-").stdout
        self.assertIn(f"B 0 {new.symbols['night'][0]:x} ", text)
        self.assertNotIn(f" {old.symbols['day'][0]:x} ", text)

    def test_a_library_gets_its_own_profile(self):
        program = Build(path=self.directory / self.name)
        library = Build(path=self.directory / "libwork.so.1.2")
        self.server.anneal("register", self.name, self.directory)
        self.server.send(batch(program.running({"day": 100}), library.running({"night": 100})))
        self.assertEqual(self.fresh(), {"day": 1})
        self.name += ".libwork.so"
        self.assertEqual(self.fresh(), {"night": 1})

    def test_a_mature_profile_waits_for_its_interval_unless_corrected(self):
        self.addCleanup(self.restart, *self.OPTIONS)
        self.restart()
        build = self.registered()
        self.server.send(build.batch({"day": READY}))
        first = self.pull()
        self.server.send(build.batch({"night": READY}, host="lab"))
        self.pass_time("23 hours")
        self.assertEqual(self.pull(), first)
        self.pass_time("1 hour")
        self.assertEqual(shares(self.pull()), {"day": 0.5, "night": 0.5})
        self.server.anneal("exclude", self.name, "--host", "lab")
        self.server.settle()
        self.assertEqual(self.pull(), first)

    def restart(self, *options):
        self.server.stop()
        self.server.options = options
        self.server.start()

    def pass_time(self, interval):
        """First runs the refreshes that are due within seconds, so that none runs while the times change."""
        self.server.roll_up()
        self.server.hurry("UPDATE jobs SET run_at = now() WHERE kind = 'refresh' AND run_at < now() + interval '1 minute'")
        self.server.settle()
        self.server.hurry(f"""UPDATE versions SET created_at = created_at - interval '{interval}';
                              UPDATE jobs SET run_at = run_at - interval '{interval}' WHERE kind = 'refresh'""")
        self.server.settle()


unittest.main()
