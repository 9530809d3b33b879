"""Real samples of a real program publish nothing new over a day-and-night cycle or after a rebuild with our profile."""

import json
import os
import sys
import tempfile
import time
import unittest
from pathlib import Path

from batches import compress, message
from harness import SAMPLER, SOURCE, run
from server import Server

WORKLOADS = SOURCE / "tests/bench/workloads"
DUKTAPE = ["-I/usr/share/duktape", "/usr/share/duktape/duktape.c", WORKLOADS / "run_js.c", "-lm"]
FLAGS = ["-O2", "-w", "-gline-tables-only", "-fdebug-info-for-profiling", "-Wl,--build-id"]
HOUR = 3600
START = (int(time.time()) // HOUR - 96) * HOUR + HOUR // 2


class Stability(unittest.TestCase):
    def record(self, binary, script):
        """One batch, unpacked."""
        output = self.directory / "batch"
        output.unlink(missing_ok=True)
        run(SAMPLER, "--frequency", 7919, "--output", output, "--", binary, *[WORKLOADS / script] * 2)
        return run("zstd", "-dc", output, text=False).stdout

    def release(self, name, *flags):
        binary = self.directory / name
        run("clang-19", *FLAGS, *flags, *DUKTAPE, "-o", binary)
        self.server.anneal("register", "js", binary)
        return binary

    def run_hours(self, hours, by_day, by_night):
        """Of a field that comes twice, protobuf keeps the last."""
        for hour in hours:
            at_ns = (START + hour * HOUR) * 10**9
            self.server.send(compress((by_day if hour % 24 < 12 else by_night) + message((2, os.urandom(16)), (7, at_ns), (8, at_ns))))

    def versions(self):
        """Once the server has looked at all that it was sent."""
        self.server.sql("UPDATE jobs SET run_at = now() WHERE kind = 'refresh' AND lease IS NULL")
        self.server.settle()
        (line,) = json.loads(self.server.anneal("versions", "js", "--json").stdout)["lines"]
        return line["versions"]

    def test_only_a_new_workload_publishes(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.server = self.enterContext(Server("--publish-interval", "0"))
        plain, profile = self.release("plain"), self.directory / "profile"
        self.run_hours(range(24), self.record(plain, "shop.js"), self.record(plain, "routes.js"))
        self.server.anneal("pull", "js", "--fresh", "-o", profile)
        self.assertEqual(self.server.request("GET", "/v1/profiles/js/latest").headers["Anneal-Ready-Percent"], "100")
        before = self.versions()

        day, night = self.record(plain, "shop.js"), self.record(plain, "routes.js")
        for start in range(24, 48, 12):
            self.run_hours(range(start, start + 12), day, night)
            self.assertEqual(self.versions(), before)

        optimized = self.release("optimized", f"-fprofile-sample-use={profile}")
        day, night = self.record(optimized, "shop.js"), self.record(optimized, "routes.js")
        self.run_hours(range(48, 96), day, night)
        self.assertEqual(self.versions(), before)

        script = self.directory / "patterns.js"
        script.write_text("var text = Array(3000).join('ab '), n = 0; while (n < 12) n += !/(a|b| )*c/.test(text.slice(-900));")
        other = self.record(optimized, script)
        self.run_hours(range(72, 96), other, other)
        self.assertEqual(self.versions()[0]["reason"], "drift")


if os.geteuid() != 0:
    print("skipped: sampling needs root")
    sys.exit(77)
unittest.main()
