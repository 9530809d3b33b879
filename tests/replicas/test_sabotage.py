"""The fault test must pass on a sound server, and must notice each guarantee that is broken on purpose."""

import struct
import unittest
import zlib

from fault_rig import Rig
from fault_run import run_faults
from server import SEAL_BYTES, wait_until


def trigger(event: str, body: str) -> str:
    return f"""CREATE FUNCTION sabotage() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body} END $$;
               CREATE TRIGGER sabotage {event} FOR EACH ROW EXECUTE FUNCTION sabotage()"""


class CutsOnly(Rig):
    def faults(self) -> list:
        return []


class Sabotage(unittest.TestCase):
    def assertNoticed(self, verdict: str, sabotage, faults=2):
        strike = sabotage if callable(sabotage) else lambda rig, load: rig.sql(sabotage)
        with self.assertRaisesRegex(AssertionError, verdict):
            run_faults(CutsOnly, faults, seed=1, ends_leases=True, patience=5, sabotage=strike)

    def test_a_sound_embedded_server_passes(self):
        self.assertGreater(run_faults(Rig, 9, seed=1, ends_leases=True)["batches acknowledged"], 9)

    def test_a_repeated_batch_counts_again(self):
        self.assertNoticed("^not counted once", trigger("BEFORE INSERT ON batch_ids", "NEW.id = gen_random_uuid(); RETURN NEW;"), 20)

    def test_an_acknowledged_batch_is_dropped(self):
        self.assertNoticed("^lost: ", trigger("BEFORE INSERT ON arrivals", "RETURN CASE WHEN NEW.id % 3 > 0 THEN NEW END;"))

    def test_the_collector_overlooks_a_table(self):
        self.assertNoticed("^lost: |^refused for good", """CREATE OR REPLACE VIEW used_blobs (key) AS SELECT blob FROM arrivals
            UNION ALL SELECT folder FROM debug_sets UNION ALL SELECT profile_key(digest) FROM version_files
            UNION ALL SELECT profile_key(model) FROM versions""", 10)  # fmt: skip

    def test_the_collector_does_nothing(self):
        def sabotage(rig, load):
            rig.sql(trigger("BEFORE INSERT ON garbage", "RETURN NULL;"))
            rig.blobs.write("batches/1/0abc", b"orphan")

        self.assertNoticed("^no recovery: .* the collector", sabotage)

    def test_a_job_is_never_done(self):
        self.assertNoticed("^no recovery: .* the job queue", "SELECT enqueue_job('', 'unheard-of', '', now())")

    def test_half_a_profile_is_served(self):
        def sabotage(rig, load):
            wait_until(lambda: load.versions, "a version")
            rig.sql(trigger("BEFORE INSERT ON versions", "RAISE serialization_failure;"))
            for key in rig.sql("SELECT profile_key(digest) FROM version_files").split():
                half = rig.blobs.read(key)[:-SEAL_BYTES:2]
                rig.blobs.write(key, half + struct.pack("<QI4s", len(half), zlib.crc32(half), b"ANB1"))
            wait_until(lambda: load.broken, "a pull")

        self.assertNoticed("^a partial file", sabotage)


unittest.main()
