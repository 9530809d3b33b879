"""A running server changes its mind about a build's branch records, which takes half a minute."""

import unittest

from fixtures import ServerTest
from server import wait_until


class Appetites(ServerTest):
    def appetites(self) -> list:
        reply = self.server.call("POST", "/v1/heartbeats", {"sampler": "s", "host": "h", "services": ["search"]})
        return [each["appetite"] for each in reply["branches"]]

    def test_a_hungry_build_becomes_saturated(self):
        build = self.registered()
        self.server.send(build.batch({"day": 100}, service="search"))
        self.server.status()
        self.assertEqual(self.appetites(), [4])
        self.server.send(build.batch({"day": 10**7}, service="search"))
        wait_until(lambda: self.appetites() == [0.125], "the least appetite")


unittest.main()
