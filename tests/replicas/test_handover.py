"""Work that a replica for queries must leave to one that runs jobs. These wait for real."""

import unittest

from cases import Build, ClusterTest, Upstream
from server import wait_until


class Handover(ClusterTest):
    def test_it_says_when_no_replica_runs_jobs(self):
        asked = self.enterContext(self.installation().replica("--only", "queries"))
        self.assertIn("no replica is running jobs", asked.anneal("register", "lonely", Build().path, check=False).stderr)

    def test_debug_info_is_fetched_by_another_and_again_when_damaged(self):
        shared, upstream, build = self.installation(), self.enterContext(Upstream()), Build()
        upstream.answers[build.id] = content = build.copy("--only-keep-debug").read_bytes()
        options = ["--debuginfod", f"http://{upstream.address}", "--only"]
        asked, _ = (self.enterContext(shared.replica(*options, duty)) for duty in ("queries", "jobs"))
        asked.anneal("register", "fetched", "--build-id", build.id)
        shared.blobs.write(wait_until(lambda: shared.sql("SELECT folder FROM debug_sets"), "the fetch") + "/0", b"damaged")
        fetch = lambda: asked.request("GET", f"/buildid/{build.id}/debuginfo").data
        self.assertIn(b"fetched anew", fetch())
        self.assertEqual((fetch(), upstream.asked[build.id]), (content, 2))


unittest.main()
