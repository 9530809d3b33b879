"""Bombs, floods and slow clients, against a server that the kernel ends if it takes too much memory."""

import collections
import contextlib
import os
import re
import select
import socket
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

from batches import batch, compress, message
from fixtures import ServerTest
from server import wait_until

MIB = 1 << 20
# Each core decodes one batch at a time. The rest is for what malloc keeps of freed bodies, which varies from run to run.
MEMORY_CAP = (320 + 64 * os.cpu_count()) * MIB
MAX_CONNECTIONS = 300


@contextlib.contextmanager
def memory_cap(pid: int):
    """Moves the process into a cgroup of its own, where the machine lets us make one."""
    own = re.search(r":memory:/(.*)", Path("/proc/self/cgroup").read_text())
    parent, limit = (Path("/sys/fs/cgroup/memory", own[1]), "memory.limit_in_bytes") if own else (Path("/sys/fs/cgroup"), "memory.max")
    group = parent / f"anneal-test-{pid}"
    with contextlib.suppress(OSError):
        group.mkdir()
        (group / limit).write_text(str(MEMORY_CAP))
        (group / "cgroup.procs").write_text(str(pid))
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            (parent / "cgroup.procs").write_text(str(pid))
        with contextlib.suppress(OSError):
            group.rmdir()


class Limits(ServerTest):
    OPTIONS = ("--max-connections", MAX_CONNECTIONS, "--request-memory", "32M", "--request-timeout", "10m")

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.process = Path(f"/proc/{cls.server.process.pid}")
        # AddressSanitizer holds freed memory back.
        cls.is_capped = b"__asan_init" not in (cls.process / "exe").read_bytes()
        if cls.is_capped:
            cls.enterClassContext(memory_cap(cls.server.process.pid))

    def tearDown(self):
        type(self).server.send(batch())
        peak = int(re.search(r"VmHWM:\s*(\d+)", (self.process / "status").read_text())[1]) << 10
        self.assertTrue(peak < MEMORY_CAP or not self.is_capped, f"{peak // MIB} MiB")

    def use_replica(self, *options):
        """For limits that would trip up the other tests."""
        self.server = self.enterContext(self.server.replica(*options))

    def open(self, start: str) -> socket.socket:
        connection = self.enterContext(socket.create_connection(("127.0.0.1", urlsplit(self.server.url).port), timeout=120))
        with contextlib.suppress(ConnectionError):
            connection.sendall(start.encode())
        return connection

    def upload_headers(self, size: int, *more: str) -> str:
        lines = ["POST /v1/batches HTTP/1.1", "Host: h", f"Authorization: Bearer {self.server.token}", f"Content-Length: {size}", *more]
        return "\r\n".join(lines) + "\r\n\r\n"

    def answer_to_announcing(self, size: int) -> str:
        """No body follows, so asking takes none of the server's memory."""
        with self.open(self.upload_headers(size, "Expect: 100-continue")) as connection:
            return connection.recv(4096).decode()

    def statuses(self, path, body, times=16, method="POST") -> set:
        tokens = [self.server.new_token("owner") for _ in range(times)]
        with ThreadPoolExecutor(times) as pool:
            return set(pool.map(lambda token: self.server.request(method, path, body, token=token).status, tokens))

    def metric(self, series: str) -> float:
        text = self.server.request("GET", "/metrics").data.decode()
        return sum(map(float, re.findall(rf"^{re.escape(series)} (.*)", text, re.M)))

    def test_decompression_bombs(self):
        zeros_as_numbers = message((16, bytes(60 * MIB)))
        for content in bytes(200 * MIB), zeros_as_numbers, message((6, b"")) * (30 * MIB):
            bomb = compress(content)
            self.assertLess(len(bomb), 20_000)
            self.assertEqual(self.statuses("/v1/batches", bomb), {413})
        padded = compress(zeros_as_numbers + message((2, os.urandom(MIB))))
        self.assertEqual(self.statuses("/v1/batches", padded, times=1), {413})

    def test_label_floods(self):
        many, long = {f"key{n}": "value" for n in range(50_000)}, {f"key{n}": "v" * 4000 for n in range(64)}
        for labels in many, long, {"key": "v" * MIB}:
            self.assertEqual(self.statuses("/v1/batches", batch(labels=labels), times=4), {413})
        self.assertEqual(self.statuses("/v1/heartbeats", {"sampler": "s", "host": "h", "labels": many}, times=4), {413})
        for number in range(50):
            self.server.request(f"M{number}", f"/{number}")
        self.assertEqual(self.metric('anneal_http_requests_total{method="",route="",status="400"}'), 50)

    def test_json_that_would_swell(self):
        self.assertEqual(self.statuses("/v1/binaries/x/builds/" + "ab" * 20, b"[" + b"{}," * (5 * MIB) + b"0]", 1, "PUT"), {413})
        self.assertEqual(self.statuses("/v1/heartbeats", b"[" * 100_000, times=2), {400})

    def test_bodies_share_one_allowance(self):
        self.assertLessEqual(self.statuses("/v1/batches", bytes(15 * MIB), times=24), {422, 429})
        hogs = [self.open(self.upload_headers(16 * MIB)) for _ in range(2)]
        for hog in hogs:
            hog.sendall(bytes(15 * MIB))
        refusal = wait_until(lambda: " 429 " in (answer := self.answer_to_announcing(3 * MIB)) and answer, "a refusal")
        self.assertIn("Retry-After: 2\r\n", refusal)
        self.assertEqual(self.server.request("POST", "/v1/batches", bytes(3 * MIB)).status, 429)
        for hog in hogs:
            hog.close()
        wait_until(lambda: self.server.request("POST", "/v1/batches", bytes(15 * MIB)).status == 422, "the memory to be given back")

    def test_clients_that_dribble_are_ended(self):
        self.use_replica("--request-timeout", "1s")

        def dribble(waiting):
            waiting.difference_update(select.select(waiting, [], [], 0.1)[0])
            for connection in waiting:
                with contextlib.suppress(OSError):
                    connection.send(b"x")
            return not waiting

        def are_ended_as_slow():
            """If this process stalls, they are ended for their silence instead."""
            waiting = {self.open("GET /healthz HTTP/1.1\r\nX: "), self.open(self.upload_headers(MIB))}
            wait_until(lambda: dribble(waiting), "the server to hang up")
            with contextlib.suppress(ConnectionError):
                return all(self.metric(f'anneal_http_connections_ended_total{{reason="{reason}"}}') for reason in ("no_request", "slow_body"))

        wait_until(are_ended_as_slow, "the server to say why")

    def test_idle_connections_make_way_for_those_with_work(self):
        idle = collections.deque(self.open("GET /") for _ in range(MAX_CONNECTIONS))
        for _ in range(2 * MAX_CONNECTIONS):
            idle.append(self.open("GET /"))
            with idle.popleft() as oldest, contextlib.suppress(ConnectionError):
                self.assertEqual(oldest.recv(1), b"")
        self.assertEqual(self.server.request("GET", "/v1/whoami").status, 200)
        self.assertLessEqual(self.metric("anneal_http_connections"), MAX_CONNECTIONS)

    def test_long_headers(self):
        self.assertEqual(self.server.request("GET", "/healthz", headers={"X": "x" * 70_000}).status, 431)

    def test_one_tokens_rate_harms_no_other_and_spares_pulls(self):
        greedy, calm = self.server.new_token("viewer"), self.server.new_token("viewer")
        self.use_replica("--request-rate", 1)
        self.assertEqual({self.server.request("GET", "/v1/jobs/x", token=greedy).status for _ in range(10)}, {400})
        wait_until(lambda: self.server.request("GET", "/v1/jobs/x", token=greedy).status == 429, "a refusal")
        self.assertEqual(self.server.request("GET", "/v1/jobs/x", token=calm).status, 400)
        self.assertEqual({self.server.request("GET", "/v1/profiles/x/latest", token=greedy).status for _ in range(30)}, {404})

    def test_an_owners_jobs(self):
        self.server.call("POST", "/v1/heartbeats", {"sampler": "s", "host": "h", "interval": 600})
        token = self.server.new_token("owner")
        self.assertEqual([self.server.request("POST", "/v1/jobs", token=token).status for _ in range(101)], [200] * 100 + [429])


unittest.main()
