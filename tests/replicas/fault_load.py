"""The clients of a fault test. They know what they were promised, and note every promise that is broken."""

import hashlib
import itertools
import json
import random
import socket
import struct
import sys
import threading
import time
from collections import Counter
from http.client import HTTPException
from urllib.parse import urlsplit

from batches import batch, varints
from fault_rig import Rig
from harness import SOURCE
from stack_batches import encode_stacks

sys.path.append(str(SOURCE / "tests/service"))
from fixtures import Build

NAME, SERVICE = "sturdy", "service"
FUNCTIONS = ("day", "night", "load_test")
TRY_AGAIN = (429, 503)

# What takes hours happens at once, and leases run out under their holders, so that every race is run many times.
HURRY = """UPDATE garbage SET found_at = now() - interval '2 hours' WHERE state = 'suspect';
           UPDATE dropped_blobs SET remove_at = least(remove_at, now() + interval '5 s') WHERE remove_at > now() + interval '5 s';
           UPDATE jobs SET run_at = now() WHERE id IN (SELECT id FROM jobs WHERE queue = 'chores' FOR UPDATE SKIP LOCKED);"""
END_LEASES = """UPDATE jobs SET run_at = now(), leased_until = CASE WHEN lease IS NOT NULL THEN now() END WHERE id IN (
                SELECT id FROM jobs WHERE failures > 0 AND lease IS NULL OR timed_at < now() - interval '2 s' AND lease IS NOT NULL
                FOR UPDATE SKIP LOCKED);"""


class Load:
    def __init__(self, rig: Rig, seed: int, ends_leases: bool):
        self.rig, self.seed, self.ends_leases = rig, seed, ends_leases
        self.token = rig.replicas[0].token
        self.build, self.numbers, self.done = Build(), itertools.count(), threading.Event()
        self.sent, self.acknowledged = {}, {}  # a batch's own stack, and its samples
        self.versions, self.registered = {}, []
        self.broken, self.counts = [], Counter()
        rig.queriers[0].anneal("register", NAME, self.build.path)
        clients = [(self.sample, 0.1)] * 2 + [(self.pull, 0.15), (self.register, 1.5), (self.hurry, 1)]
        self.threads = [threading.Thread(target=self.repeat, args=(*client, number)) for number, client in enumerate(clients)]

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *exception):
        self.finish()

    def finish(self) -> None:
        self.done.set()
        for thread in self.threads:
            thread.join()

    def repeat(self, step, pause: float, number: int) -> None:
        chance = random.Random(f"{self.seed} {number}")
        try:
            while not self.done.wait(chance.uniform(0, 2 * pause)):
                step(chance)
        except Exception as error:
            self.broken.append(f"{step.__name__}: {error!r}")

    def ask(self, replicas: list, chance: random.Random, method: str, path: str, body=None, also=()):
        """The reply of any replica, or None for one that means "try again". Any other failure breaks a promise."""
        try:
            response = chance.choice(replicas).request(method, path, body, token=self.token)
        except (OSError, HTTPException):
            response = None
        if response and response.status == 200:
            return response
        if response and response.status not in (*TRY_AGAIN, *also):
            self.broken.append(f"refused for good: {method} {path} gave {response.status} {response.data}")
        self.counts["requests that had to be repeated"] += 1
        return None

    def insist(self, attempt, what: str, seconds: float = 90):
        deadline = time.monotonic() + seconds
        while not (result := attempt()):
            if self.broken or time.monotonic() > deadline:
                raise AssertionError(self.broken[0] if self.broken else f"no recovery: waited {seconds} s for {what}")
            time.sleep(0.1)
        return result

    def new_batch(self, chance: random.Random) -> tuple[str, int, bytes]:
        """A host's clock is up to three hours off, now and then."""
        stack, samples = f"batch{next(self.numbers)}", chance.randrange(1, 100)
        at = time.time() + (chance.uniform(-3, 3) * 3600 if chance.random() < 0.1 else 0)
        more = [(15, encode_stacks({"cpu": {(stack,): samples}})), (16, varints(()))]
        counts = self.build.running({chance.choice(FUNCTIONS): samples})
        return stack, samples, batch(counts, service=SERVICE, host=f"host{chance.randrange(5)}", at=at, more=more)

    def deliver(self, chance: random.Random, stack: str, samples: int, body: bytes) -> None:
        self.sent[stack] = samples
        reply = self.insist(lambda: self.ask(self.rig.ingesters, chance, "POST", "/v1/batches", body), "an acknowledgement")
        self.acknowledged[stack] = samples
        self.counts["batches that had arrived before"] += json.loads(reply.data)["duplicate"]

    def sample(self, chance: random.Random) -> None:
        self.deliver(chance, *self.new_batch(chance))

    def pull(self, chance: random.Random) -> None:
        method, line = chance.choice([("POST", "fresh")] + [("GET", "latest")] * 5)
        path = f"/v1/profiles/{NAME}/{line}?format={chance.choice(('llvm', 'llvm-text'))}"
        if reply := self.ask(self.rig.queriers, chance, method, path, also=() if self.versions else (404,)):
            digest = reply.headers["ETag"].strip('"')
            if hashlib.sha256(reply.data).hexdigest() != digest:
                self.broken.append(f"a partial file: {len(reply.data)} bytes as {digest}")
            self.versions[digest] = reply.data
            self.counts["pulls"] += 1

    def register(self, chance: random.Random) -> None:
        """An upload may be used up by a registration whose reply was lost, so 404 means: begin again."""
        build = Build()

        def attempt():
            if upload := self.ask(self.rig.queriers, chance, "POST", "/v1/uploads", build.path.read_bytes()):
                files = [{"upload": json.loads(upload.data)["upload"], "name": "program", "role": "binary"}]
                return self.ask(self.rig.queriers, chance, "PUT", f"/v1/binaries/other/builds/{build.id}", {"files": files}, (404,))

        self.insist(attempt, "a registration")
        self.registered.append(build)

    def hurry(self, chance: random.Random) -> None:
        try:
            self.rig.sql(HURRY + END_LEASES * self.ends_leases)
        except RuntimeError:
            pass  # PostgreSQL is down.

    def end_leases(self) -> None:
        self.rig.sql(END_LEASES)

    def cut(self, replicas: list, path: str, body: bytes, length: int) -> None:
        """Sends that much of a body, and resets the connection."""
        url = urlsplit(self.rig.chance.choice(replicas).url)
        head = f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {self.token}\r\nContent-Length: {len(body)}\r\n\r\n"
        with socket.create_connection((url.hostname, url.port)) as connection:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            connection.sendall(head.encode() + body[:length])
            time.sleep(self.rig.chance.uniform(0, 0.01))

    def cut_uploads(self):
        """A batch and a file that are never finished, and a batch whose acknowledgement is lost."""
        chance = self.rig.chance
        for replicas, path, body in [(self.rig.ingesters, "/v1/batches", self.new_batch(chance)[2]),
                                     (self.rig.queriers, "/v1/uploads", self.build.path.read_bytes())]:  # fmt: skip
            self.cut(replicas, path, body, chance.randrange(len(body)))
        stack, samples, body = self.new_batch(chance)
        self.sent[stack] = samples
        self.cut(self.rig.ingesters, "/v1/batches", body, len(body))
        yield
        self.deliver(chance, stack, samples, body)
