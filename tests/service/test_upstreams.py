"""Fetching from debuginfod servers that fail in every way, and serving their protocol."""

import base64
import time
import unittest

from batches import batch, build_id_of
from fixtures import PROGRAM, Build, ServerTest, new_directory, shares
from harness import run
from server import awaiting, wait_until
from upstream import CUT, HANG, Upstream

FETCH_PATIENCE_S = 5  # of service/registry.c


class Upstreams(ServerTest):
    @classmethod
    def setUpClass(cls):
        cls.first = cls.enterClassContext(Upstream("Bearer sesame"))
        cls.second = cls.enterClassContext(Upstream("Basic " + base64.b64encode(b"me:hunter2").decode()))
        cls.public = cls.enterClassContext(Upstream())
        headers = new_directory() / "headers"
        headers.write_text("\ufeffAuthorization:Bearer sesame\r\n")
        cls.OPTIONS = (
            *("--debuginfod", f"http://{cls.first.address},headers={headers}"),
            *("--debuginfod", f"http://me:hunter2@{cls.second.address}/"),
            *("--debuginfod", f"http://{cls.public.address},public"),
            *("--debuginfod-cache", "100K"),
        )
        super().setUpClass()

    def offer(self, upstream, build):
        upstream.answers[build.id] = build.copy("--only-keep-debug").read_bytes()
        return build

    def register(self, build, *options):
        return self.register_patiently("--build-id", build.id, *options)

    def register_patiently(self, *arguments):
        """The server waits a few seconds for its upstreams, which a busy machine can use up."""

        def answer_in_time():
            start, result = time.monotonic(), self.server.anneal("register", self.name, *arguments)
            return time.monotonic() - start < FETCH_PATIENCE_S and result

        return wait_until(answer_in_time, "the upstreams")

    def symbolize(self, build):
        return self.server.request("POST", f"/v1/symbolize?build_id={build.id}", hex(build.symbols["day"][0]))

    def stored_bytes(self):
        self.server.settle()
        return sum(path.stat().st_size for path in self.server.data.glob("blobs/debug/*/*/*"))

    def is_usable(self):
        return all(build["flavor"] for build in self.server.status(self.name)["builds"])

    def test_a_file_of_headers_that_cannot_be_read_as_text_is_refused(self):
        (self.directory / "wide").write_text("Authorization: Bearer sesame\n", encoding="utf-16")
        upstream = f"http://{self.first.address},headers={self.directory / 'wide'}"
        options = ["--data", self.directory / "data", "--listen", "127.0.0.1:0", "--debuginfod", upstream]
        self.assertRefused(self.refused("server", *options, timeout=60), "not UTF-8")

    def test_each_upstream_gets_its_own_credentials(self):
        for upstream in self.first, self.second:
            self.assertIn("x86_64/llvm", self.register(self.offer(upstream, Build())).stdout)
        self.assertNotIn("hunter2", self.register(Build()).stderr + self.server.log)

    def test_failures_and_wrong_files_are_retried_and_never_taken_for_misses(self):
        failures = {503: "status 503", 403: "status 403", CUT: "midway", b"<html>": "ELF", Build().path.read_bytes(): "is of build"}
        builds = [Build() for _ in failures]
        for build, (answer, phrase) in zip(builds, failures.items()):
            self.first.answers[build.id] = answer
            self.assertRegex(self.register(build).stderr, f"will retry: .*{phrase}")
            self.assertEqual(self.symbolize(build).status, 503)
        for build in builds:
            self.offer(self.first, build)
        wait_until(self.is_usable, "the retries")

    def test_real_misses_back_off(self):
        build = Build()
        self.register(build)
        where = f"upstream LIKE '%{self.first.address}%' AND build_id = '{build.id}'"

        def ask_again():
            """The misses so far, and the pause that the last one began."""
            start = self.server.sql("SELECT now()")
            self.server.hurry(f"UPDATE jobs SET run_at = now() WHERE subject = '{build.id}'")
            self.server.settle()
            return map(float, self.server.sql(f"SELECT misses, date_part('epoch', retry_at - '{start}') FROM upstream_misses WHERE {where}").split("|"))

        for least in range(2, 7):
            misses, pause = ask_again()
            self.assertGreaterEqual(misses, least)
            self.assertGreaterEqual(pause, 5 * 2 ** (misses - 1))
        asked = self.first.asked[build.id]
        self.assertEqual([self.symbolize(build).status for _ in range(5)], [404] * 5)
        self.assertEqual(self.first.asked[build.id], asked)
        self.offer(self.first, build)
        ask_again()
        self.assertTrue(self.is_usable())

    def test_old_misses_are_forgotten(self):
        old, new = Build(), Build()
        self.assertEqual([self.symbolize(build).status for build in (old, new)], [404, 404])
        self.server.hurry(f"""UPDATE upstream_misses SET retry_at = now() - interval '8 days' WHERE build_id = '{old.id}';
                              UPDATE jobs SET run_at = now() WHERE kind = 'sweep'""")
        left = f"SELECT DISTINCT build_id FROM upstream_misses WHERE build_id IN ('{old.id}', '{new.id}')"
        self.assertEqual(self.server.sql(awaiting("sweep") + left), new.id)

    def test_private_build_ids_stay_away_from_public_upstreams(self):
        ours, unknown, system = (self.offer(self.public, Build()) for _ in range(3))
        paths = {ours: "/usr/bin/ours", unknown: "/srv/unknown", system: "/usr/lib/libsystem.so"}
        self.server.send(batch(*(build.running({"day": 9}, path=path) for build, path in paths.items())))
        self.server.settle()
        self.assertIn("--public", self.register(ours).stderr)
        self.assertEqual([self.symbolize(build).status for build in paths], [404, 404, 200])
        self.assertEqual([self.public.asked[ours.id], self.public.asked[unknown.id]], [0, 0])
        self.assertIn("x86_64/llvm", self.register(ours, "--public").stdout)

    def test_an_unregistered_build_can_be_pulled(self):
        build = self.offer(self.first, Build())
        self.server.send(build.batch({"night": 9}))
        profile = self.server.anneal("pull", "--build-id", build.id, "--format", "llvm-text", "-o", "-").stdout
        self.assertEqual(shares(profile), {"night": 1})
        self.assertRefused(self.refused("pull", "--build-id", Build().id, "-o", "-"), "no samples of build")

    def test_the_cache_is_bounded_but_keeps_registered_builds(self):
        kept, others = self.offer(self.first, Build()), [self.offer(self.first, Build()) for _ in range(16)]
        self.register(kept)
        self.assertGreater(sum(len(self.first.answers[build.id]) for build in others), 100 << 10)
        before = self.stored_bytes()
        self.assertEqual({self.symbolize(build).status for build in others}, {200})
        self.server.settle()
        self.assertEqual([self.symbolize(build).status for build in (kept, others[0])], [200, 200])
        self.assertEqual([self.first.asked[build.id] for build in (kept, others[0])], [1, 2])
        self.assertLessEqual(self.stored_bytes() - before, 100 << 10)

        self.server.sql(f"UPDATE builds SET registered_at = now() - interval '36 days' WHERE build_id = '{kept.id}'")
        self.assertEqual({self.symbolize(build).status for build in others[1:]}, {200})
        self.server.settle()
        self.assertEqual(self.server.sql(f"SELECT count(*) FROM debug_sets WHERE build_id = '{kept.id}'"), "0")

    def test_an_alt_file_is_fetched_by_its_id_and_served(self):
        build, alt = Build("gcc", "-g"), self.directory / "alt"
        run("dwz", "-m", alt, build.path, Build("gcc", "-g").path)
        alt_id = build_id_of(alt)
        self.second.answers[alt_id] = content = alt.read_bytes()
        alt.unlink()
        self.assertIn("x86_64/gcc", self.register_patiently(build.path).stdout)
        self.assertEqual(self.server.request("GET", f"/buildid/{alt_id}/debuginfo").data, content)

    def test_debuginfod_find_and_gdb_can_use_us(self):
        build = Build("clang-19", "-g")
        stripped, debug = build.copy("--strip-all"), build.copy("--only-keep-debug")
        self.server.anneal("register", self.name, stripped, "--debug", debug)
        (self.directory / "headers").write_text(f"Authorization: Bearer {self.server.token}\n")
        env = self.server.env | {"DEBUGINFOD_URLS": self.server.url, "no_proxy": "*"}
        self.assertNotEqual(run("debuginfod-find", "debuginfo", build.id, env=env, check=False).returncode, 0)
        env |= {"DEBUGINFOD_HEADERS_FILE": str(self.directory / "headers"), "DEBUGINFOD_CACHE_PATH": str(self.directory / "cache")}
        gdb = run("gdb", "-nx", "-batch", "-iex", "set debuginfod enabled on", "-ex", "info line night", stripped, env=env)
        self.assertRegex(gdb.stdout, rf'Line \d+ of ".*{PROGRAM.name}"')
        for kind, expected in ("debuginfo", debug), ("executable", stripped):
            run("cmp", run("debuginfod-find", kind, build.id, env=env).stdout.strip(), expected)

    def test_with_one_upstream_hung_the_rest_goes_on(self):
        """Sorts last, since it leaves that upstream's workers stuck."""
        builds = [self.offer(self.second, Build()) for _ in range(4)]
        self.first.answers |= {build.id: HANG for build in builds}
        for build in builds:
            self.assertIn("x86_64/llvm", self.register(build).stdout)
        self.server.send(builds[0].batch({"day": 9}))
        self.assertEqual(shares(self.pull()), {"day": 1})
        start = time.monotonic()
        self.server.stop()
        self.assertLess(time.monotonic() - start, 30, "the server waited for the upstream's timeout")


unittest.main()
