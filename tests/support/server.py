"""A real `anneal server` on a free loopback port, for tests, benchmarks and the demo."""

import http.client
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from harness import ANNEAL, run

SEAL_BYTES = 16  # the checksum at the end of every stored blob


def wait_until(condition, what: str, seconds: float = 30):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.02)
    return value


class Server:
    """with Server() as server: server.anneal("status"), or run(SAMPLER, ..., env=server.env)"""

    def __init__(self, *options, data: Path | None = None, **popen_options):
        self.scratch = Path(tempfile.mkdtemp(prefix="anneal-server-"))
        self.data = data or self.scratch / "data"
        self.options = [str(option) for option in options]
        self.popen_options = popen_options
        self.program = ANNEAL
        self.process = None
        self.url = "http://127.0.0.1:0"

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *exception):
        try:
            self.stop()
        finally:
            shutil.rmtree(self.scratch)

    def start(self):
        """A server that is started again keeps its data and its port."""
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("DEBUGINFOD_")}
        self.env["XDG_CACHE_HOME"] = str(self.scratch / "cache")
        command = [self.program, "server", "--data", self.data, "--listen", urlsplit(self.url).netloc, *self.options]
        with open(self.scratch / "log", "a") as log:
            options = {"env": self.env} | self.popen_options
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True, **options)
        with self.process.stdout:
            url = self.process.stdout.readline().strip()
        if not url:
            self.kill()
            raise RuntimeError(f"the server did not start:\n{self.log}")
        self.url = url
        self.token = (self.data / "admin.token").read_text().strip()
        self.env |= {"ANNEAL_SERVER": self.url, "ANNEAL_TOKEN": self.token}
        return self

    def stop(self) -> None:
        if process := self.process:
            self.process = None
            process.terminate()
            if process.wait() != 0:
                raise RuntimeError(f"the server exited with {process.returncode}:\n{self.log}")

    def kill(self) -> None:
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()
        self.process = None

    @property
    def log(self) -> str:
        return (self.scratch / "log").read_text()

    def anneal(self, *arguments, **options) -> subprocess.CompletedProcess:
        """Runs a subcommand against this server; takes the options of harness.run."""
        return run(ANNEAL, *arguments, **{"env": self.env} | options)

    def status(self, *name) -> dict:
        return json.loads(self.anneal("status", "--json", *name).stdout)

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=600)

    def request(self, method: str, path: str, body=None, token: str | None = None, headers=None):
        """Returns the response, with its body in .data. A dict is sent as JSON, and the token "" as none."""
        token = self.token if token is None else token
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        connection = self.connect()
        try:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
            response = connection.getresponse()
            response.data = response.read()
            return response
        finally:
            connection.close()

    def call(self, method: str, path: str, body=None, **options) -> dict:
        """A request that must succeed, and its JSON."""
        response = self.request(method, path, body, **options)
        if response.status != 200:
            raise RuntimeError(f"{method} {path} gave {response.status}: {response.data}")
        return json.loads(response.data)

    def new_token(self, role: str, owner: str = "default") -> str:
        return self.call("POST", "/v1/tokens", {"role": role, "owner": owner})["token"]

    def send(self, *batches: bytes) -> None:
        for batch in batches:
            self.call("POST", "/v1/batches", batch)

    def sql(self, query: str) -> str:
        psql = max(Path("/usr/lib/postgresql").glob("*/bin/psql"))
        socket = ["-h", "/proc/self/cwd", "-p", "5432", "-U", "anneal", "postgres"]
        return run(psql, "-XqAt", "-v", "ON_ERROR_STOP=1", *socket, input=query, cwd=self.data / "postgres").stdout.strip()

    def settle(self) -> None:
        """Waits for the roll-ups and refreshes that are due."""
        self.call("GET", "/v1/status")
        busy = "SELECT count(*) FROM jobs WHERE kind IN ('refresh', 'roll-up') AND (run_at <= now() OR lease IS NOT NULL)"
        wait_until(lambda: self.sql(busy) == "0", "the server's jobs")

    def roll_up(self, seconds: float = 60) -> None:
        """Has the server do now all the rolling up and expiring that it would do within the next minutes."""
        self.call("GET", "/v1/status")
        self.sql(f"""SET statement_timeout = '{seconds} s';
            DO $$ DECLARE before text; after text; BEGIN LOOP
                UPDATE jobs SET run_at = now() WHERE kind = 'roll-up'; COMMIT;
                UPDATE dropped_blobs SET remove_at = now(); COMMIT;
                PERFORM enqueue_job('chores', 'expire', '', now()); COMMIT;
                WHILE EXISTS (SELECT FROM jobs WHERE kind ~ '^(roll-up|expire)' AND (run_at <= now() OR lease IS NOT NULL)) LOOP
                    PERFORM pg_sleep(0.01); COMMIT;
                END LOOP;
                SELECT (count(*), count(parent), count(host_parent), (SELECT sum(kept_since) FROM horizons)) INTO after FROM pieces;
                EXIT WHEN after = before;
                before := after;
            END LOOP; END $$""")
