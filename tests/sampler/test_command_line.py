"""What the sampler says and returns when things go wrong, and that it loses nothing."""

import glob
import re
import shutil
import unittest

from harness import SAMPLER, run
from mock_server import MockServer
from sampling import SamplerCase
from server import Server


class CommandLine(SamplerCase):
    def assert_refused(self, status, words, *arguments, program=SAMPLER, **options):
        result = run(program, *arguments, check=False, **options)
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertRegex(result.stderr.splitlines()[-1], words)
        return result.stderr

    def test_misuse(self):
        self.assert_refused(2, "not 'lbr'; see", "--branches", "lbr", "--", "true")
        self.assert_refused(2, "--frequency takes", "-F", 0, "--", "true")
        self.assert_refused(2, "KEY=VALUE", "--label", "zone", "--", "true")
        self.assert_refused(2, "bytes in all", *(f"--label={n}={'x' * 4000}" for n in range(5)), "--", "true")
        self.assert_refused(2, "--pid PID or -- COMMAND", "--pid", 1, "--", "true")
        self.assert_refused(2, "--pid takes a process id", "--pid", 0)
        self.assert_refused(2, "need a server", "--dormant", "-o", self.output)
        self.assert_refused(2, "neither --pid nor a command", "--cgroup", "/", "--", "true")

    def test_slips_get_the_right_name(self):
        self.assert_refused(2, "did you mean --frequency", "--freqency=9", "--", "true")
        self.assert_refused(2, "did you mean --token-file", "--token", "file", "--", "true")
        self.assert_refused(2, "did you mean 'lookahead'", "--branches", "look-ahead", "--", "true")
        self.assert_refused(2, "did you mean 'check'", "chek")
        said = run(SAMPLER, "--version", env={"ANNEAL_SEVER": "there", "ANNEAL_SOURCE": "other", "ANNEAL_TOKEN": "token"}).stderr
        self.assertEqual(said, "anneal-sampler: warning: the variable ANNEAL_SEVER is ignored; did you mean ANNEAL_SERVER?\n")

    def test_a_server_as_a_file_of_variables_may_give_it(self):
        with MockServer() as server:
            url = server.env["ANNEAL_SERVER"]
            run(SAMPLER, "--", "true", env=server.env | {"ANNEAL_SERVER": f" {url} \r", "XDG_STATE_HOME": str(self.directory)})
            self.assert_refused(2, "a comment needs a line", "--", "true", env=server.env | {"ANNEAL_SERVER": f"{url}  # ours"})

    def test_things_that_are_not_there(self):
        self.assert_refused(1, "cannot run /nowhere: .*; check", "-o", self.output, "--", "/nowhere")
        self.assert_refused(1, "no process 4194304; give", "-o", self.output, "--pid", 4194304)
        self.assert_refused(1, "'/nowhere' is not a cgroup", "-o", self.output, "--cgroup", "/nowhere")
        self.assert_refused(1, "knows no event cache-mises .did you mean 'cache-misses'", "-o", self.output, "-e", "cache-mises", "--", "true")
        self.assert_refused(1, "cannot write /nowhere/file", "-o", "/nowhere/file", "--", "true")
        self.assert_refused(1, "cannot write /dev/full: No space", "-o", "/dev/full", "--", self.subject, "plain")

    def test_a_missing_privilege(self):
        self.directory.chmod(0o755)
        copy = shutil.copy(SAMPLER, self.directory)
        said = self.assert_refused(1, "as root, or with CAP_BPF", "-o", self.output, "--", "true", program=copy, user=65534)
        self.assertEqual(len(said.splitlines()), 1)

    def test_the_command_keeps_its_options_streams_and_status(self):
        result = run(SAMPLER, "-o", self.output, "sh", "-c", "cat; exit 7", input="through", check=False)
        self.assertEqual((result.returncode, result.stdout), (7, "through"))
        self.assertIn("samples", self.assert_refused(128 + 15, ".", "-o", self.output, "--", "sh", "-c", "kill $PPID; exec sleep 60"))

    def test_service_and_labels(self):
        options = ["--service", "shop", "--label", "zone=a=b"]
        message = self.sample(self.subject, "plain", 50, options=options).message
        self.assertEqual((message["service"], message["labels"]), (["shop"], [{"key": ["zone"], "value": ["a=b"]}]))

    def test_a_server_that_refuses_or_goes_down(self):
        marker = self.directory / "ran"
        with Server() as server:
            self.assert_refused(1, "token", "--", "touch", marker, env=server.env | {"ANNEAL_TOKEN": "wrong"})
            pid = server.process.pid
            script = f"kill {pid}; {self.subject} plain 50; while grep -q ') [RSD] ' /proc/{pid}/stat; do sleep 0.05; done"
            said = self.assert_refused(1, "anneal import", "-F", 999, "--", "sh", "-c", script, env=server.env | {"XDG_STATE_HOME": str(self.directory)})
            server.stop()
            self.assert_refused(1, re.escape(server.url), "--", "touch", marker, env=server.env)
            self.assertFalse(marker.exists())

            server.start()
            server.anneal("import", *glob.glob(re.search(r"`anneal import (\S+)`", said)[1]))
            self.assertEqual(server.status()["taken"], int(re.search(r"(\d+) samples,", said)[1]))


unittest.main()
