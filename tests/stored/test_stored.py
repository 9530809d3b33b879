"""What each release stored still opens, whole: its database, blobs, lock file, spool and batch file."""

import hashlib
import json
import os
import shutil
import tempfile
import unittest
from pathlib import Path

from batch_file import Recording
from harness import ANNEAL, SAMPLER, run
from server import Server
from stored import KEEP, NAME, SAMPLES, facts_of


def samples_in(batches):
    """As protoc reads them."""
    return sum(Recording(path).message["samples_taken"][0] for path in batches)


class Stored(unittest.TestCase):
    def releases(self):
        """Each one's samples, a scratch directory, and a server on a copy of its installation."""
        self.assertTrue(any(SAMPLES.iterdir()))
        for samples in sorted(SAMPLES.iterdir()):
            scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
            scratch.chmod(0o755)
            shutil.copytree(samples, scratch, dirs_exist_ok=True)
            run(ANNEAL, "restore", scratch / "backup", "--data", scratch / "data")
            yield scratch, self.enterContext(Server(*KEEP, data=scratch / "data"))

    def test_an_installation_shows_all_that_it_did(self):
        for samples, server in self.releases():
            facts = json.loads((samples / "facts.json").read_text())
            self.assertEqual(facts_of(server), facts)
            for version in facts["versions"]:
                served = server.anneal("pull", NAME, "--version", version["digest"], "-o", "-", text=False).stdout
                self.assertEqual(hashlib.sha256(served).hexdigest(), version["digest"])
            server.anneal("unpin", NAME)
            server.anneal("pull", NAME, "--lock", samples / "anneal.lock", "-o", samples / "locked")
            self.assertIn(hashlib.sha256((samples / "locked").read_bytes()).hexdigest(), (samples / "anneal.lock").read_text())
            self.assertRegex(server.anneal("pull", NAME, "--fresh", "--select", "zone=west", "--format", "llvm-text", "-o", "-").stdout, r"(?m)^night:[1-9]")

    def test_a_batch_file_imports_and_converts(self):
        for samples, server in self.releases():
            before = server.status()["taken"]
            server.anneal("import", samples / "run.batches")
            self.assertEqual(server.status()["taken"] - before, samples_in([samples / "run.batches"]))
            build_id = server.status(NAME)["builds"][-1]["build_id"]
            (samples / "binary").write_bytes(server.request("GET", f"/buildid/{build_id}/executable").data)
            profile = server.anneal("convert", samples / "run.batches", "--binary", samples / "binary", "--format", "llvm-text", "-o", "-")
            self.assertRegex(profile.stdout, r"(?m)^day:[1-9]")

    @unittest.skipIf(os.geteuid(), "sampling needs root")
    def test_a_spool_is_delivered(self):
        for samples, server in self.releases():
            # The sampler's own run is of another source, should it take a sample.
            traced = lambda: sum(each["samples"] for each in server.status()["sources"] if each["source"] == "lookahead")
            before, spooled = traced(), samples_in((samples / "spool").iterdir())
            self.assertGreater(spooled, 0)
            run(SAMPLER, "--spool", samples / "spool", "--branches", "off", "--", "true", env=server.env)
            self.assertEqual(traced() - before, spooled)
            self.assertEqual(list((samples / "spool").iterdir()), [])


if __name__ == "__main__":
    unittest.main()
