"""The whole loop with nothing mocked: a stripped program is sampled, the server gets its debug info from a real
debuginfod, and clang applies the profile."""

import os
import socket
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from batches import build_id_of
from harness import ANNEAL, SAMPLER, SOURCE, run
from server import SEAL_BYTES, Server, wait_until

PROGRAM = SOURCE / "tests/service/program.c"
FLAGS = ["-O2", "-gline-tables-only", "-fdebug-info-for-profiling", "-Wl,--build-id"]
DEBUGINFOD = "http://127.0.0.1:8002"


def debuginfod_has(build_id):
    return run("curl", "-fsS", "--noproxy", "*", f"{DEBUGINFOD}/buildid/{build_id}/debuginfo", check=False, text=False).returncode == 0


class Loop(unittest.TestCase):
    def start_debuginfod(self, files):
        self.assertEqual([name for _, name in socket.if_nameindex() if run("ip", "-o", "link", "show", name, "up").stdout], ["lo"])
        environment = {"PATH": os.environ["PATH"], "XDG_CACHE_HOME": str(files.parent)}
        process = subprocess.Popen(["debuginfod", "-F", "-d", ":memory:", "-p", "8002", files], env=environment,
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)  # fmt: skip
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)

    def test_loop(self):
        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        built, stripped, profile = directory / "built", directory / "stripped", directory / "profile"
        (directory / "symbols").mkdir()
        run("clang-19", *FLAGS, PROGRAM, "-o", built)
        run("objcopy", "--only-keep-debug", built, directory / "symbols/program.debug")
        run("objcopy", "--strip-all", built, stripped)
        build_id = build_id_of(stripped)
        self.start_debuginfod(directory / "symbols")
        server = self.enterContext(Server("--debuginfod", DEBUGINFOD))

        run(SAMPLER, "--frequency", "999", "--", stripped, "night", "200000000", env=server.env)
        self.assertEqual(server.status()["unregistered"][0]["build_id"], build_id)
        wait_until(lambda: debuginfod_has(build_id), "debuginfod's scan")
        server.anneal("register", "loop", "--build-id", build_id)
        server.anneal("pull", "loop", "-o", profile)

        status = server.status("loop")
        self.assertEqual(status["builds"][0]["debug_info"], "debuginfod")
        self.assertGreater(status["profile"]["used"], 50)
        self.assertEqual(status["profile"]["received"], server.status()["in_registered_builds"])
        remarks = run("clang-19", *FLAGS, f"-fprofile-sample-use={profile}", "-Rpass-analysis=sample-profile", PROGRAM, "-o", directory / "optimized").stderr
        line = PROGRAM.read_text().splitlines().index("WORK(night, 5)") + 1
        self.assertRegex(remarks, rf"program\.c:{line}:\d+: remark: Applied [1-9]\d* samples")
        self.assertEqual(run(directory / "optimized", "night").stdout, run(stripped, "night").stdout)

        # The same samples give the same profile with a server as without one.
        recording = directory / "recording"
        recording.write_bytes(b"".join(path.read_bytes()[:-SEAL_BYTES] for path in server.data.glob("blobs/batches/*/*")))
        convert = [ANNEAL, "convert", recording, "--binary", built, "--format", "bolt", "-o", "-"]
        self.assertEqual(server.anneal("pull", "loop", "--format", "bolt", "-o", "-").stdout, run(*convert, env=server.env).stdout)

    def test_import_of_perf_data(self):
        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        program, recording = directory / "program", directory / "perf.data"
        run("clang-19", *FLAGS, PROGRAM, "-o", program)
        run("perf", "record", "-N", "-e", "cpu-clock:u", "-F", "999", "-o", recording, program, "night", "50000000")
        server = self.enterContext(Server())
        server.anneal("register", "old", program)
        for _ in range(2):
            server.anneal("import", recording)
        self.assertEqual(server.status()["taken"], len(run("perf", "script", "-F", "ip", "-i", recording).stdout.split()))
        self.assertRegex(server.anneal("pull", "old", "--format", "llvm-text", "-o", "-").stdout, r"^night:[1-9]")
        self.assertIn("few_traces", [advice["code"] for advice in server.status("old")["advice"]])
        self.assertIn("no profile", server.anneal("pull", "old", "--format", "bolt", "-o", "-", "--allow-missing").stderr)


if os.geteuid() != 0:
    print("skipped: sampling and a network namespace need root")
    sys.exit(77)
# This debuginfod listens on every interface, so the test runs where loopback is the only one.
if "--isolated" not in sys.argv:
    os.execvp("unshare", ["unshare", "--net", sys.executable, *sys.argv, "--isolated"])
sys.argv.remove("--isolated")
run("ip", "link", "set", "lo", "up")
unittest.main()
