"""A test case with a PostgreSQL and, where it can be had, an S3 server."""

import sys
import unittest

from cluster import CREDENTIALS, HAS_S3, S3, Installation, Postgres, own_environment
from harness import ANNEAL, SOURCE, run
from server import Server, wait_until

sys.path.append(str(SOURCE / "tests/service"))
from fixtures import Build, new_directory, shares
from upstream import Upstream


class ClusterTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.postgres = cls.enterClassContext(Postgres())
        cls.s3 = cls.enterClassContext(S3()) if HAS_S3 else None

    def installation(self) -> Installation:
        return Installation(self.postgres, self.s3)

    def command(self, *arguments, environment=CREDENTIALS, **options):
        return run(ANNEAL, *arguments, env=own_environment() | environment, **options)

    def assertRefused(self, phrase: str, *arguments, **options):
        if arguments[0] == "server":
            arguments = (*arguments[:1], "--listen", "127.0.0.1:0", *arguments[1:])
            arguments += () if "--data" in arguments else ("--data", new_directory())
        result = self.command(*arguments, check=False, timeout=60, **options)
        self.assertIn(result.returncode, (1, 2), result.stderr)
        self.assertIn(phrase, result.stderr.splitlines()[-1])


def pull(server: Server, name: str, *options) -> str:
    return server.anneal("pull", name, "--format", "llvm-text", "-o", "-", *options).stdout


def run_job(server: Server, kind: str) -> None:
    """Has a periodic job run from start to end."""
    state = f"SELECT count(*) FROM jobs WHERE kind = '{kind}' AND (lease IS NOT NULL OR run_at <= now() OR failures > 0)"
    server.sql(f"UPDATE jobs SET run_at = now() WHERE kind = '{kind}'")
    wait_until(lambda: server.request("POST", "/v1/queue/retry") and server.sql(state) == "0", kind)
