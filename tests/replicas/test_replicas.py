"""Several servers on one database and one bucket."""

import json
import os
import socket
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from cases import Build, ClusterTest, new_directory, pull, run_job, shares
from cluster import CREDENTIALS, KEY_ID, SECRET, needs_s3, own_environment
from harness import BUILD, SOURCE, run
from server import SEAL_BYTES, wait_until


class Meddler(BaseHTTPRequestHandler):
    """Stands before S3. It fails the first try of every write, and makes unfinished uploads look old."""

    protocol_version = "HTTP/1.1"

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, reply = 200 if self.command == "POST" else 503, {}, b"<Error><Code>InternalError</Code></Error>"
        if self.command == "GET" or (self.command, self.path) in self.server.tried:
            with closing(HTTPConnection(self.server.s3)) as connection:
                connection.request(self.command, self.path, body, dict(self.headers))
                response = connection.getresponse()
                status, headers, reply = response.status, response.headers, response.read()
        self.server.tried.add((self.command, self.path))
        reply = reply.replace(b"<Initiated>20", b"<Initiated>19") if self.server.is_late else reply
        self.send_response(status)
        self.send_header("ETag", headers.get("ETag", ""))
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_PUT = do_POST = do_DELETE = relay

    def log_message(self, *arguments):
        pass


class Replicas(ClusterTest):
    @classmethod
    def setUpClass(cls):
        """They start together, on an empty database."""
        super().setUpClass()
        cls.shared = cls.installation(cls)
        replicas = [cls.shared.replica("--only", duties, "--publish-interval", "0") for duties in ("ingest", "jobs", "queries", "Queries")]
        for replica in replicas:
            cls.addClassCleanup(replica.__exit__)
        cls.ingest, cls.jobs, cls.one, cls.other = ThreadPoolExecutor(len(replicas)).map(lambda replica: replica.start(), replicas)

    def test_each_migration_ran_once(self):
        numbers = sorted(int(path.name[:3]) for path in (SOURCE / "migrations").glob("*.sql"))
        self.assertEqual(self.shared.sql("SELECT number FROM migrations ORDER BY 1").split(), list(map(str, numbers)))

    def test_each_step_can_go_to_another_replica(self):
        build, padding = Build(), new_directory() / "padding"
        padding.write_bytes(os.urandom(9 << 20))
        binary = build.copy("--add-section", f".padding={padding}").read_bytes()
        upload = self.one.call("POST", "/v1/uploads", binary)["upload"]
        if self.s3:
            (tag,) = self.shared.blobs.listing("list-type=2&prefix=some%2Fprefix%2Fuploads%2F", "ETag")
            self.assertTrue(tag.endswith('-2"'), "it was sent in two parts")
        self.other.call("PUT", f"/v1/binaries/steps/builds/{build.id}", {"files": [{"upload": upload, "name": "x", "role": "binary"}]})
        self.ingest.send(build.batch({"day": 30, "night": 10}))
        wait_until(lambda: self.one.status("steps")["served"], "a version from the replica that runs jobs")
        self.assertEqual(shares(pull(self.other, "steps")), {"day": 0.75, "night": 0.25})
        self.assertEqual(self.one.request("GET", f"/buildid/{build.id}/executable").data, binary)

    def test_a_change_shows_at_once_on_every_replica(self):
        build = Build()
        self.one.anneal("register", "changes", build.path)
        latest = lambda: self.other.request("GET", "/v1/profiles/changes/latest").headers["ETag"]
        versions = []
        for function in ("day", "night"):
            self.ingest.send(build.batch({function: 100}))
            latest()
            versions.append(self.one.request("POST", "/v1/profiles/changes/fresh").headers["ETag"])
            self.assertEqual(latest(), versions[-1])
        for version in versions * 3:
            self.one.call("PUT", "/v1/binaries/changes/pin", {"version": version.strip('"')})
            self.assertEqual(latest(), version)

    def test_a_replica_keeps_to_its_duties(self):
        batch = Build().batch({"day": 1})
        for replica, uploads, queries in [(self.ingest, 200, 503), (self.jobs, 503, 503), (self.one, 503, 200)]:
            statuses = [replica.request("POST", "/v1/batches", batch).status]
            statuses += [replica.request("GET", path).status for path in ("/v1/status", "/readyz", "/metrics", "/v1/whoami")]
            self.assertEqual(statuses, [uploads, queries, 200, 200, 200])
        self.assertIn("--only leaves out queries", self.ingest.anneal("status", check=False).stderr)
        self.assertRefused("did you mean 'queries'?", "server", *self.shared.options, "--only", "querys")
        self.assertRefused("private database", "server", "--only", "jobs")

    def test_failing_and_orphaned_jobs_are_shown_and_tried_again(self):
        failing = lambda: {job["kind"]: job for job in json.loads(self.one.anneal("queue", "--json").stdout)["failing"]}
        self.addCleanup(self.shared.sql, "DELETE FROM jobs WHERE kind = 'novel'")
        # Its worker died after eight failures, under a clock that has since been set back by a day.
        self.shared.sql("""INSERT INTO jobs (queue, kind, subject, run_at, lease, leased_until, timed_at, failures)
                           VALUES ('', 'novel', 'x', 'infinity', gen_random_uuid(), now() + '1 day', now() + '1 day', 8)""")
        wait_until(lambda: failing()["novel"]["failures"] == 10, "a lost lease and a failure")
        self.shared.sql("UPDATE jobs SET run_at = now() + '1 hour' WHERE kind = 'novel'")
        self.assertRegex(self.other.anneal("queue").stdout, r"novel x, \d+ times, again in .* no such kind of job")
        before = failing()["novel"]["failures"]
        self.one.anneal("queue", "--retry")
        wait_until(lambda: failing()["novel"]["failures"] > before, "another try")

    def test_sigterm_lets_an_upload_finish(self):
        replica, batch = self.enterContext(self.shared.replica("--only", "ingest")), Build().batch({"day": 1})
        url, connection = urlsplit(replica.url), replica.connect()
        headers = {"Authorization": f"Bearer {replica.token}", "Content-Length": str(len(batch)), "Expect": "100-continue"}
        connection.request("POST", "/v1/batches", None, headers)
        self.assertIn(b"100 Continue", connection.sock.recv(100))
        replica.process.terminate()

        def is_refused():
            with socket.socket() as probe:
                return probe.connect_ex((url.hostname, url.port)) != 0

        wait_until(is_refused, "the port to close")
        connection.send(batch)
        response = connection.getresponse()
        self.assertEqual((response.status, response.headers["Connection"]), (200, "close"))
        self.assertEqual(replica.process.wait(), 0)
        self.assertTrue(self.ingest.call("POST", "/v1/batches", batch)["duplicate"])

    def test_migrations_are_whole_and_a_newer_schema_is_refused(self):
        new = self.installation()
        new.sql("CREATE TABLE garbage ()")
        self.assertRefused("migration 3", "server", *new.options)
        self.assertEqual(new.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"), "garbage")
        new.sql("DROP TABLE garbage")
        replica = self.enterContext(new.replica())
        new.sql("INSERT INTO migrations VALUES (999)")
        wait_until(lambda: "newer release" in replica.request("POST", "/v1/batches", b"").data.decode(), "a refusal")
        self.assertEqual(replica.request("GET", "/readyz").status, 503)
        self.assertRefused("schema 999", "server", *new.options)

    def test_a_database_and_its_blobs_stay_together(self):
        new, littered = self.installation(), new_directory()
        (littered / "profiles").mkdir()
        (littered / "profiles/mine").touch()
        self.assertRefused("blobs are not in", "server", "--database", self.shared.database)
        self.assertRefused("belong to another database", "server", "--database", new.database, "--blobs", self.shared.blobs.location)
        self.assertRefused("other files, such as profiles/mine", "server", "--database", new.database, "--blobs", littered)

    @needs_s3
    def test_s3_keeps_the_blob_stores_contract(self):
        run(BUILD / "tests/replicas/replicas.test_blobs", self.s3.new_bucket().location, env=own_environment() | CREDENTIALS)

    @needs_s3
    def test_s3_is_tried_again_and_tidied(self):
        meddler, new = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), Meddler)), self.installation()
        meddler.s3, meddler.tried, meddler.is_late = self.s3.address, set(), False
        threading.Thread(target=meddler.serve_forever, args=(0.05,)).start()
        self.addCleanup(meddler.shutdown)
        new.options[-1] = new.blobs.location.replace(self.s3.address, f"127.0.0.1:{meddler.server_port}")
        replica, content = self.enterContext(new.replica()), os.urandom(9 << 20)
        upload = replica.call("POST", "/v1/uploads", content)["upload"]
        self.assertEqual(new.blobs.read(f"uploads/{upload}")[:-SEAL_BYTES], content)

        ours = f"{new.blobs.PREFIX}uploads/abandoned"
        for key in (ours, "theirs"):
            self.s3.call("POST", f"{new.blobs.name}/{key}?uploads=", b"")
        for meddler.is_late, left in [(False, [ours, "theirs"]), (True, ["theirs"])]:
            run_job(replica, "sweep")
            self.assertEqual(sorted(new.blobs.listing("uploads=", "Key")), left)

    @needs_s3
    def test_s3_credentials(self):
        path = new_directory() / "credentials"
        write = lambda secret: path.write_text(f"\ufeff; keys\r\n[work]\r\naws_access_key_id={KEY_ID}\r\nAWS_SECRET_ACCESS_KEY = '{secret}' \r\n")
        from_file = {"AWS_SHARED_CREDENTIALS_FILE": str(path), "AWS_PROFILE": "work"}
        self.assertRefused("no S3 credentials", "server", *self.shared.options, environment={})
        self.assertRefused("create the bucket", "server", "--database", self.shared.database, "--blobs", self.shared.blobs.location.replace("bucket", "absent"))
        write("")
        self.assertRefused("no usable [work] section", "server", *self.shared.options, environment=from_file)

        write(SECRET)
        replica, batch = self.enterContext(self.shared.replica("--only", "ingest", environment=from_file)), Build().batch({"day": 1})
        write("expired")
        refusal = replica.request("POST", "/v1/batches", batch)
        self.assertEqual(refusal.status, 503)
        self.assertIn(b"SignatureDoesNotMatch", refusal.data)
        write(SECRET)
        self.assertFalse(replica.call("POST", "/v1/batches", batch)["duplicate"])
        self.assertNotIn(SECRET, replica.log)


unittest.main()
