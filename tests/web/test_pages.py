"""The pages in headless Chromium, against a real server. TEST_CASES=REGEX runs only the cases whose titles match."""

import os
import socket
import unittest

from scene import FORMULA, HERE, MARKUP, run_script, scene
from server import Server


@unittest.skipUnless(os.geteuid() == 0, "loading BPF programs needs root")
class Pages(unittest.TestCase):
    def test_in_chromium(self):
        with scene() as server, Server() as empty:
            facts = {"markup": MARKUP, "formula": FORMULA, "host": socket.gethostname(), "source": str(HERE / "shop.c")}
            facts |= {"viewer": server.new_token("viewer"), "guest": server.new_token("viewer", "guest")}
            server.call("PUT", "/v1/owners/guest", {"services": ["kno*"]})
            result = run_script(server, HERE / "pages.mjs", empty={"url": empty.url, "token": empty.token}, **facts)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        print(result.stdout)


unittest.main()
