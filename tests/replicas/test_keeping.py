"""Damage, garbage, backups and moving."""

import itertools
import json
import subprocess
import threading
import unittest

from cases import Build, ClusterTest, new_directory, pull, run_job, shares
from cluster import Folder
from server import Server, wait_until
from stack_batches import stack_batch


def flip_a_bit(blobs, key: str) -> None:
    content = bytearray(blobs.read(key))
    content[len(content) // 2] ^= 4
    blobs.write(key, bytes(content))


def everything(server: Server, name: str, build: Build) -> list:
    """What users can get from it. A selection that was never pulled before has to read the batches."""
    versions = json.loads(server.anneal("versions", name, "--json").stdout)["lines"][0]["versions"]
    files = [server.request("GET", f"/v1/profiles/{name}/{version['digest']}").data for version in versions]
    binary = server.request("GET", f"/buildid/{build.id}/executable").data
    return [files, binary, server.anneal("stacks", "--service", "kept", "--group-by", "host").stdout, server.status(name)["profile"]["used"]]


class Keeping(ClusterTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.server = cls.enterClassContext(Server("--publish-interval", "0"))
        cls.blobs = Folder(cls.server.data / "blobs")

    def sampled(self, name: str, server: Server | None = None) -> Build:
        server, build = server or self.server, Build()
        server.anneal("register", name, build.path)
        for function in ("day", "night"):
            server.send(build.batch({function: len(name)}), stack_batch({"cpu": {("main", function): 7}}, service="kept"))
            pull(server, name, "--fresh")
        return build

    def collect(self, server: Server) -> None:
        run_job(server, "find-garbage")
        server.sql("UPDATE garbage SET found_at = now() - interval '2 hours' WHERE state = 'suspect'")
        run_job(server, "remove-garbage")

    def test_damaged_files_are_made_again_or_can_be_replaced(self):
        server, build = self.server, self.sampled("damaged")
        server.settle()
        latest = lambda: server.request("GET", "/v1/profiles/damaged/latest")
        symbolize = lambda: server.request("POST", f"/v1/symbolize?build_id={build.id}", hex(build.symbols["day"][0]))
        profile, symbols = latest().data, symbolize().data
        file, model = server.sql("SELECT profile_key(digest), profile_key(model) FROM versions ORDER BY id DESC LIMIT 1").split("|")
        folder = server.sql(f"SELECT folder FROM debug_sets WHERE build_id = '{build.id}'")
        (index,) = (key for key in self.blobs.keys() if key.startswith(f"{folder}/index"))
        whole = {key: self.blobs.read(key) for key in (file, index)}

        server.stop()
        for key in whole:
            flip_a_bit(self.blobs, key)
        server.start()
        self.assertEqual((latest().data, symbolize().data), (profile, symbols))
        self.assertEqual({key: self.blobs.read(key) for key in whole}, whole)
        self.assertRegex(server.request("GET", "/metrics").data.decode(), r"anneal_damaged_blobs_total [1-9]")

        for key in (file, model):
            flip_a_bit(self.blobs, key)
        self.assertIn(b"damaged", latest().data)
        wait_until(lambda: latest().data == profile, "the version to be made again from the samples")

        flip_a_bit(self.blobs, f"{folder}/0")
        self.assertIn(b"upload it again", server.request("GET", f"/buildid/{build.id}/executable").data)
        server.anneal("register", "damaged", build.path)
        self.assertEqual(server.request("GET", f"/buildid/{build.id}/executable").data, build.path.read_bytes())

    def test_garbage(self):
        shared = self.installation()
        server = self.enterContext(shared.replica("--publish-interval", "0"))
        build = self.sampled("garbage", server)
        before = everything(server, "garbage", build)
        orphans = {"batches/1/0a", "rollups/minutes/1/0b", "debug/0c/0cc/0", "debug/0c/0cc/index-1", "profiles/0d/0dd"}
        spared = {"batches/1/README", "debug/0e", "elsewhere/0f", "batches/1/1a7e"}
        for key in orphans | spared:
            shared.blobs.write(key, b"x")
        run_job(server, "find-garbage")
        run_job(server, "remove-garbage")
        self.assertLessEqual(orphans, shared.blobs.keys(), "they could still be uploads in progress")

        # One writer is slow, and its row is not yet committed when its blob is judged. Another is too late.
        add_row = "INSERT INTO debug_sets (build_id, owner_id, folder, files, bytes, richness, lacks_alt) VALUES ('{0}', 1, '{0}', '[]', 0, 0, false);"
        psql = [self.postgres.PROGRAMS / "psql", "-XqAt", shared.database]
        with subprocess.Popen(psql, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as slow:
            print("BEGIN;", add_row.format("batches/1/1a7e"), "SELECT 'begun';", file=slow.stdin, flush=True)
            self.assertEqual(slow.stdout.readline(), "begun\n")
            self.collect(server)
            slow.communicate("COMMIT;")
        self.collect(server)
        self.assertEqual(shared.blobs.keys() & (orphans | spared), spared)
        with self.assertRaisesRegex(RuntimeError, "taken for garbage"):
            shared.sql(add_row.format("debug/0c/0cc"))
        self.assertEqual(everything(server, "garbage", build), before)

    def test_backup_and_restore(self):
        server, build, backup = self.server, self.sampled("backed-up"), new_directory() / "backup"
        server.settle()
        before, busy = everything(server, "backed-up", build), Build()
        server.anneal("register", "busy", busy.path)
        done, sent = threading.Event(), []

        def churn():
            """Roll-ups are replaced all the while, and the old ones removed as early as they may be."""
            for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
                server.send(busy.batch({"day": 1}))
                sent.append(number)
                server.sql("UPDATE dropped_blobs SET remove_at = now(); UPDATE jobs SET run_at = now() WHERE kind = 'expire'")

        sampler = threading.Thread(target=churn)
        sampler.start()
        try:
            first = json.loads(self.command("backup", backup, "--data", server.data, "--json").stdout)
            flip_a_bit(Folder(backup), next(key for key in Folder(backup).keys() if key.startswith("debug/")))
            at_least = len(sent)
            second = json.loads(self.command("backup", backup, "--data", server.data, "--json").stdout)
        finally:
            done.set()
            sampler.join()
        self.assertEqual((first["present"], first["damaged"], second["damaged"]), (0, 0, 0))
        self.assertGreater(second["present"], 0)
        self.assertEqual(len(list(backup.glob("dumps/*"))), 1)

        data = new_directory() / "data"
        self.command("restore", backup, "--data", data)
        with Server(data=data) as restored:
            self.assertEqual(everything(restored, "backed-up", build), before)
            self.assertIn(restored.status("busy")["profile"]["used"], range(at_least, len(sent) + 1))
            self.assertEqual(restored.request("GET", "/v1/status", token=server.token).status, 200)
            self.assertRefused("belong to another", "backup", backup, "--data", data)
        self.assertRefused("already holds an installation", "restore", backup, "--data", data)
        self.assertRefused("no backup in", "restore", backup / "typo", "--data", data)
        self.assertRefused("no database in", "backup", backup, "--data", data / "typo")
        self.assertRefused("belong to another", "backup", server.data / "blobs", "--data", server.data)

    def test_move_and_then_back_up_the_shared_set_up(self):
        shared, old = self.installation(), self.enterContext(Server())
        build = self.sampled("moved", old)
        before = everything(old, "moved", build)
        move = ["move", "--data", old.data, *shared.options]
        self.assertRefused("another server is using", *move)
        old.stop()
        self.command(*move)
        self.assertRefused("has been moved", "server", "--data", old.data)
        replica = self.enterContext(shared.replica())
        self.assertEqual(everything(replica, "moved", build), before)
        self.assertEqual(replica.request("GET", "/v1/status", token=old.token).status, 200)

        backup, other = self.installation().blobs, self.installation()
        self.command("backup", backup.location, *shared.options)
        self.assertRefused("belong to another", "restore", backup.location, "--data", new_directory(), "--database", other.database, "--blobs", shared.blobs.location)
        flip_a_bit(backup, next(key for key in backup.keys() if "/index" in key))
        self.assertRefused("all else is copied", "restore", backup.location, "--data", new_directory(), *other.options)
        with other.replica() as restored:
            self.assertEqual(everything(restored, "moved", build), before)
            restored.send(build.batch({"load_test": 10}))
            self.assertEqual(shares(pull(restored, "moved", "--fresh")), {"day": 0.25, "night": 0.25, "load_test": 0.5})


unittest.main()
