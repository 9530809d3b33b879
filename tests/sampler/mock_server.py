"""The server's side of wire/heartbeat.h, with replies that a test writes. tests/e2e uses the real one."""

import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        server, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = {"stored": True}
        is_busy = server.retry_after and self.command == "POST"
        if is_busy:
            server.refusals.setdefault(self.path, []).append(time.monotonic())
        elif server.is_down or (self.path == "/v1/batches" and not server.takes_batches):
            reply = None
        elif self.path == "/v1/heartbeats":
            server.heartbeats.append(json.loads(body))
            reply = server.reply
        elif self.path == "/v1/meters":
            server.readings += json.loads(body)["readings"]
            reply = {"meters": server.meters}
        elif self.path == "/v1/batches":
            server.batches.append(body)
        elif self.command == "PUT":
            server.uploads.append((self.path, body))
        text = json.dumps(reply).encode()
        self.send_response(429 if is_busy else 503 if reply is None else 200)
        if is_busy:
            self.send_header("Retry-After", server.retry_after)
        self.send_header("Content-Length", len(text))
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *arguments):
        pass


class MockServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.reply, self.is_down, self.heartbeats, self.batches, self.uploads = {}, False, [], [], []
        self.takes_batches, self.retry_after, self.refusals = True, 0, {}
        self.meters, self.readings = [], []
        self.env = os.environ | {"ANNEAL_SERVER": f"http://127.0.0.1:{self.server_port}", "ANNEAL_TOKEN": "token"}
        threading.Thread(target=self.serve_forever, args=(0.05,)).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def job(self, number: int, state: str):
        """The first report of that job in that state, or None."""
        return next((job for beat in self.heartbeats for job in beat["jobs"] if (job["id"], job["state"]) == (number, state)), None)
