"""The private PostgreSQL, and what survives when things are killed."""

import os
import pwd
import shutil
import signal
import threading
import unittest
from http.client import HTTPException
from pathlib import Path

from fixtures import Build, new_directory, shares
from harness import ANNEAL, BUILD, run
from server import Server, wait_until


class Recovery(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        # Too long for a socket, and closed to every other account.
        data = new_directory() / ("it's long, " * 12) / "data"
        cls.server = cls.enterClassContext(Server("--publish-interval", "0", data=data))

    def postmaster(self) -> int:
        return int((self.server.data / "postgres/data/postmaster.pid").read_text().split()[0])

    def test_nothing_acknowledged_is_lost_or_counted_twice(self):
        server, build = self.server, Build()
        server.anneal("register", "sturdy", build.path)
        done, sent = threading.Event(), []

        def acknowledged(batch):
            try:
                return server.request("POST", "/v1/batches", batch).status == 200
            except (OSError, HTTPException):
                return False

        def sampler():
            while not done.is_set():
                batch = build.batch({"day": 10})
                wait_until(lambda: acknowledged(batch), "an acknowledgement")
                sent.append(batch)

        def await_progress():
            goal = len(sent) + 20
            wait_until(lambda: len(sent) >= goal, "more batches")

        samplers = [threading.Thread(target=sampler) for _ in range(3)]
        for thread in samplers:
            thread.start()
        try:
            for kills_postgres, kills_server in [(True, False), (False, True), (True, True)]:
                await_progress()
                if kills_postgres:
                    os.kill(self.postmaster(), signal.SIGKILL)
                if kills_server:
                    server.kill()
                    server.start()
            await_progress()
        finally:
            done.set()
            for thread in samplers:
                thread.join()
        self.assertEqual(server.status("sturdy")["profile"]["used"], 10 * len(sent))

    def test_a_dead_servers_job_is_taken_over(self):
        build = Build()
        self.server.anneal("register", "orphan", build.path)
        wait_until(lambda: self.server.sql("SELECT count(*) FROM jobs WHERE subject = 'orphan'") == "0", "its refresh")
        self.server.sql("""INSERT INTO jobs (queue, kind, subject, run_at, lease, leased_until)
                           VALUES ('', 'refresh', 'orphan', 'infinity', gen_random_uuid(), now() + interval '1 hour')""")
        self.server.send(build.batch({"day": 10}))
        self.assertIsNone(self.server.status("orphan")["served"])
        self.server.hurry("UPDATE jobs SET leased_until = now() WHERE subject = 'orphan'")
        wait_until(lambda: self.server.status("orphan")["served"], "a version")

    def test_a_stop_ends_postgresql_and_keeps_the_token(self):
        token, postmaster = self.server.token, self.postmaster()
        self.server.stop()
        self.assertFalse(Path(f"/proc/{postmaster}").exists())
        self.assertEqual(self.server.start().token, token)
        self.assertEqual((self.server.data / "admin.token").stat().st_mode & 0o777, 0o600)

    def test_a_directory_or_port_in_use_is_refused(self):
        for options, phrase in [
            ([self.server.data, "--listen", "127.0.0.1:0"], "another server is using"),
            ([new_directory(), "--listen", self.server.url.removeprefix("http://")], "--listen"),
            ([new_directory(), "--listen", "127.0.0.1:0", "--database", f"host={new_directory()}"], "database is not available"),
        ]:
            result = run(ANNEAL, "server", "--data", *options, check=False, env=self.server.env)
            self.assertEqual((result.returncode, len(result.stderr.splitlines())), (1, 1))
            self.assertIn(phrase, result.stderr)

    def test_an_outside_database_and_a_newer_schema(self):
        link = new_directory() / "socket"
        link.symlink_to(self.server.data / "postgres")
        self.server.sql("CREATE DATABASE outside")
        with Server("--database", f"postgresql://anneal@/outside?host={link}&port=5432") as second:
            build = Build()
            second.anneal("register", "outside", build.path)
            second.send(build.batch({"night": 5}))
            self.assertEqual(shares(second.anneal("pull", "outside", "--format", "llvm-text", "-o", "-").stdout), {"night": 1})
            self.assertFalse((second.data / "postgres").exists())
            second.stop()
            self.server.sql("\\c outside\nINSERT INTO migrations VALUES (9999)")
            with self.assertRaisesRegex(RuntimeError, "schema 9999.*newer release"):
                second.start()

    @unittest.skipUnless(os.geteuid() == 0, "the other tests already run without root")
    def test_without_root_after_an_interrupted_first_start(self):
        nobody = pwd.getpwnam("nobody")
        server = Server(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[], cwd="/")
        server.program = shutil.copy(BUILD / "libexec/anneal/anneal", server.scratch)
        (server.data / "postgres/data.new").mkdir(parents=True)
        (server.data / "postgres/data.new/PG_VERSION").write_text("15")
        run("chown", "-R", f"{nobody.pw_uid}:{nobody.pw_gid}", server.scratch)
        with server:
            self.assertEqual(server.status()["taken"], 0)


unittest.main()
