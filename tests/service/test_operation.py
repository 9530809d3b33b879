"""Settings, logs, metrics and health, and tokens across replicas."""

import json
import os
import re
import unittest
from pathlib import Path

from batches import batch
from fixtures import ServerTest, new_directory
from harness import SOURCE
from prometheus_client.parser import text_string_to_metric_families
from server import wait_until

CONFIG = new_directory() / "anneal.conf"
CONFIG.write_text("\ufeff# For the tests\r\n\r\nLog_Format = 'json'\r\n  log-requests=yes  # all\r\nrequest-memory = 1 MiB\r\nlisten = no\r\n")


class Operation(ServerTest):
    OPTIONS = ("--config", CONFIG, "--debuginfod", "http://me:hunter2@127.0.0.1:0")

    def scrape(self, server=None) -> dict:
        text = (server or self.server).request("GET", "/metrics").data.decode()
        families = list(text_string_to_metric_families(text))
        self.assertEqual([family.name for family in families if not family.documentation or family.type == "unknown"], [])
        return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}

    # Settings

    def test_a_flag_beats_a_variable_which_beats_the_file(self):
        def listened_on(*flags, **variables):
            env = self.server.env | {"ANNEAL_CONFIG": str(CONFIG), "ANNEAL_DATA": str(self.directory)} | variables
            return re.search("cannot listen on '(.*)'", json.loads(self.refused("server", *flags, env=env).stderr)["message"])[1]

        self.assertEqual([listened_on(), listened_on(ANNEAL_LISTEN="env"), listened_on("--listen=flag", ANNEAL_LISTEN="env")], ["no", "env", "flag"])
        self.assertIn(b"--request-memory", self.server.request("POST", "/v1/batches", bytes((1 << 20) + 1)).data)
        self.assertEqual(self.server.request("POST", "/v1/batches", bytes(1 << 20)).status, 422)

    def test_a_wrong_setting_is_named(self):
        file = self.directory / "conf"
        for text, phrase in [
            ("\nlissten = x", "line 2: there is no setting 'lissten'; did you mean 'listen'?"),
            ("listen 127.0.0.1:1", "line 1: this is not NAME = VALUE"),
            ("index-memory = 12", "index-memory: '12' is not an amount with a unit"),
            ("log-requests = maybe", "neither true nor false"),
            ("max-connections = 1,000", "'1,000' is not a count"),
            ("max-connections = 0", "can be 0"),
        ]:
            file.write_text(text)
            self.assertRefused(self.refused("server", "--data", self.directory, "--config", file), phrase, status=2)
        self.assertRefused(self.refused("server", env=self.server.env | {"ANNEAL_INDEX_MEMORY": "x"}), "ANNEAL_INDEX_MEMORY: 'x'", status=2)

    def test_the_manual_has_every_setting_and_metric(self):
        manual = "".join(page.read_text() for page in (SOURCE / "docs").glob("*.md"))
        settings = re.findall(r"^  (--[\w-]+)", self.server.anneal("server", "--help").stdout, re.M)
        metrics = re.findall(r"^# TYPE (\w+)", self.server.request("GET", "/metrics").data.decode(), re.M)
        self.assertGreater(min(len(settings), len(metrics)), 9)
        self.assertEqual([name for name in settings + metrics if not re.search(f"`{name}[` ]", manual)], [])

    # Secrets

    def test_secrets_stay_out_of_logs_and_process_lists(self):
        token = self.server.new_token("viewer")
        for path in f"/v1/stacks?token={token}", f"/v1/binaries/{token}", f"/{token}":
            self.server.request("GET", path, token=token)
        self.assertIn("/v1/binaries/anneal_***", self.server.log)
        command_line = Path(f"/proc/{self.server.process.pid}/cmdline").read_text()
        self.assertIn("--debuginfod", command_line)
        for secret in token[7:], self.server.token[7:], "hunter2":
            self.assertNotIn(secret, self.server.log + command_line)

    def test_secrets_stay_out_of_messages(self):
        for database in "postgres://me:hunter2@[::1/x", "host=/absent password=hunter2", "postgresql:///x?host=/absent&password=hunter2":
            result = self.refused("server", "--data", self.directory, "--listen", "127.0.0.1:0", "--database", database)
            self.assertEqual((result.returncode, "hunter2" in result.stderr), (1, False), result.stderr)
        result = self.refused("status", "--server", self.server.url.replace("//", "//me:hunter2@"))
        self.assertRefused(result, "no user, password or query", status=2)

    def test_the_manual_puts_no_token_on_a_command_line(self):
        for page in [SOURCE / "README.md", *(SOURCE / "docs").glob("*.md")]:
            self.assertNotRegex(page.read_text(), r"(?m)^\s*curl (?!.*<<<).*\$ANNEAL_TOKEN", page.name)

    # Logs, metrics and health

    def test_logs_are_json(self):
        self.server.request("GET", "/v1/binaries/%0a%22%ff")
        lines = [json.loads(line) for line in self.server.log.splitlines()]
        self.assertEqual({("time", "level", "message")}, {tuple(line)[:3] for line in lines})
        expected = {"event": "request", "route": "/v1/binaries/{name}", "status": 400, "token_id": 1, "peer": "127.0.0.1"}
        self.assertIn(expected, [{key: line.get(key) for key in expected} for line in lines])

    def test_metrics_count_what_happened(self):
        before, batches = self.scrape(), [batch() for _ in range(3)]
        self.server.send(*batches)
        self.server.request("POST", "/v1/batches", token="wrong")
        after = self.scrape()
        growth = lambda *series: after[series] - before.get(series, 0)
        self.assertEqual([growth("anneal_http_requests_total", "POST", "/v1/batches", status) for status in ("200", "401")], [3, 1])
        self.assertEqual(growth("anneal_http_request_duration_seconds_bucket", "POST", "/v1/batches", "+Inf"), 4)
        self.assertEqual(growth("anneal_http_request_bytes_total"), sum(map(len, batches)))
        resident = int(Path(f"/proc/{self.server.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        self.assertAlmostEqual(after["anneal_resident_memory_bytes",] / resident, 1, delta=0.3)
        self.assertEqual(after["anneal_ready",], 1)

    def test_replicas_agree_on_tokens_and_report_an_outage(self):
        with self.server.replica() as first, self.server.replica() as second:
            made = first.call("POST", "/v1/tokens", {"role": "viewer"})
            self.assertEqual(second.request("GET", "/v1/whoami", token=made["token"]).status, 200)
            first.call("DELETE", f"/v1/tokens/{made['id']}")
            self.assertEqual(second.request("GET", "/v1/whoami", token=made["token"]).status, 401)

            self.assertEqual(first.request("GET", "/readyz", token="").status, 200)
            self.server.stop()
            self.addCleanup(self.server.start)
            wait_until(lambda: first.request("GET", "/v1/jobs/x").status == 503, "the replica to doubt its tokens")
            self.assertEqual([first.request("GET", path, token="").status for path in ("/healthz", "/readyz", "/metrics")], [200, 503, 401])
            self.assertEqual(self.scrape(first)["anneal_ready",], 0)


unittest.main()
