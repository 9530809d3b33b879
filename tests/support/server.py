"""A real `anneal server` on a free loopback port, for tests, benchmarks and the demo."""

import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from harness import ANNEAL, run

SEAL_BYTES = 16  # the checksum at the end of every stored blob
HISTORY_STATE = "SELECT count(*), count(parent), count(host_parent), (SELECT sum(kept_since) FROM horizons) FROM pieces"


def wait_until(condition, what: str, seconds: float = 120):
    """Returns the condition's first true value. On a busy machine a server's jobs get little CPU, hence the patience."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.02)
    return value


def awaiting(kinds: str, seconds: float = 300) -> str:
    """SQL that waits until no job is due or running whose kind matches that regular expression."""
    return f"""SET statement_timeout = '{seconds} s';
        DO $$ BEGIN
            WHILE EXISTS (SELECT FROM jobs WHERE kind ~ '^({kinds})$' AND (run_at <= clock_timestamp() OR lease IS NOT NULL)) LOOP
                PERFORM pg_sleep(0.01); COMMIT;
            END LOOP;
        END $$;"""


def reserve_port() -> socket.socket:
    """While the result is open, its loopback port is given to nobody else, yet a server that names it can listen there."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


class Server:
    """with Server() as server: server.anneal("status"), or run(SAMPLER, ..., env=server.env)"""

    def __init__(self, *options, data: Path | None = None, **popen_options):
        self.scratch = Path(tempfile.mkdtemp(prefix="anneal-server-"))
        self.data = data or self.scratch / "data"
        self.options = [str(option) for option in options]
        self.popen_options = popen_options
        self.program = ANNEAL
        self.process = None
        self.port_holder = reserve_port()
        self.url = f"http://127.0.0.1:{self.port_holder.getsockname()[1]}"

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
            self.port_holder.close()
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

    def replica(self, *options) -> "Server":
        """Another server on this one's private database and its blobs. It is not yet started."""
        database = f"host={self.data}/postgres port=5432 user=anneal dbname=postgres"
        return Server("--database", database, "--blobs", self.data / "blobs", *options)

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
        place = ["-h", "/proc/self/cwd", "-p", "5432", "-U", "anneal", "postgres"]
        return run(psql, "-XqAt", "-v", "ON_ERROR_STOP=1", *place, input=query, cwd=self.data / "postgres").stdout.strip()

    def hurry(self, query: str) -> None:
        """Runs SQL that makes jobs due, and has the workers look for them now, and not at their next second."""
        self.sql(query)
        self.call("POST", "/v1/queue/retry")

    def settle(self) -> None:
        """Waits for the roll-ups, refreshes and fetches that are due."""
        self.call("GET", "/v1/status")
        self.sql(awaiting("refresh|roll-up|fetch"))

    def roll_up(self, seconds: float = 300) -> None:
        """Has the server do now all the rolling up and expiring that it would do within the next minutes."""
        self.call("GET", "/v1/status")
        before, after = None, ""
        while after != before:
            self.hurry("""UPDATE jobs SET run_at = now() WHERE kind = 'roll-up';
                          UPDATE dropped_blobs SET remove_at = now();
                          SELECT enqueue_job('chores', 'expire', '', now())""")
            before, after = after, self.sql(awaiting("roll-up|roll-up-hosts|expire", seconds) + HISTORY_STATE)
