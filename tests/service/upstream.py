"""A stand-in for a debuginfod server."""

import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG, CUT = "hang", "cut"


class Upstream(ThreadingHTTPServer):
    """Gives each build-id the answer set for it: a file's bytes, a status, HANG or CUT."""

    def __init__(self, authorization=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address, self.authorization = f"127.0.0.1:{self.server_port}", authorization
        self.answers, self.asked = {}, defaultdict(int)
        self.over = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *exception):
        self.over.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """Clients hang up on purpose."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        _, _, build_id, kind = self.path.split("/")
        self.server.asked[build_id] += 1
        answer = self.server.answers.get(build_id, 404) if kind == "debuginfo" else 404
        if self.headers["Authorization"] != self.server.authorization:
            answer = 401
        if answer == HANG:
            self.server.over.wait()
        elif isinstance(answer, int):
            self.send_error(answer)
        else:
            self.send_response(200)
            self.send_header("Content-Length", "9999" if answer == CUT else str(len(answer)))
            self.end_headers()
            self.wfile.write(b"\x7fELF" if answer == CUT else answer)

    def log_message(self, *arguments):
        pass
