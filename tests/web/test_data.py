"""What the server gives the pages: files, sessions, the call tree, tables, choices and time lines."""

import csv
import gzip
import io
import json
import random
import sys
import time
import unittest
from collections import Counter

from cluster import Installation, Postgres
from harness import SOURCE

sys.path.append(str(SOURCE / "tests/service"))
from fixtures import PROFILING  # noqa: E402
from stack_fixtures import StacksTest, frame, frame_in_mix  # noqa: E402


def stacks_in(tree: dict, column="self") -> dict:
    names, calls, path, stacks = [*tree["functions"]["name"], "[smaller]"], tree["calls"], [], {}
    for depth, function, weight in zip(calls["depth"], calls["function"], calls[column], strict=True):
        path[depth - 1 :] = [names[function]]
        if weight:
            stacks[tuple(path)] = weight
    return stacks


class Data(StacksTest):
    def tree(self, *options) -> dict:
        return json.loads(self.stacks("--format", "json", *options).stdout)

    def table(self, format, *options) -> list[dict]:
        text = self.stacks("--format", format, *options).stdout
        self.assertEqual(text[0], "\ufeff")
        return list(csv.DictReader(io.StringIO(text[1:])))

    def test_random_recursive_stacks_add_up(self):
        chance = random.Random(3)
        sides = [{tuple(chance.choices("abcdef", k=chance.randint(1, 9))): chance.randint(1, 99) for _ in range(300)} for _ in "12"]
        for host, stacks in zip(("new", "old"), sides):
            self.send(stacks, host=host)
        options = ("--host", "new", "--base", "host=old")
        tree, rows = self.tree(*options), self.table("csv", *options)
        for prefix, stacks in zip(("", "base_"), sides):
            own, total = Counter(), Counter()
            for stack, weight in stacks.items():
                own[stack[-1]] += weight
                total.update(dict.fromkeys(stack, weight))
            self.assertEqual(stacks_in(tree, prefix + "self"), stacks)
            for column, expected in ((prefix + "self", own), (prefix + "total", total)):
                self.assertEqual(dict(zip(tree["functions"]["name"], tree["functions"][column])), expected)
                self.assertEqual({row["function"]: int(row[column + "_ns"]) for row in rows}, expected)

    def test_an_inlined_line_takes_the_self_weight(self):
        build = self.registered()
        self.send({(frame(build, "main"), frame_in_mix(build, "day")): 5, (frame(build, "main"),): 2})
        rows, tree = self.table("csv-lines"), self.tree()
        expected = {("main", 2, 7), ("day", 0, 5), ("mix", 5, 5)}
        self.assertEqual({(row["function"], int(row["self_ns"]), int(row["total_ns"])) for row in rows}, expected)
        names = [tree["functions"]["name"][number] for number in tree["lines"]["function"]]
        self.assertEqual(set(zip(names, tree["lines"]["self"], tree["lines"]["total"])), expected)
        self.assertEqual(dict(zip(names, tree["lines"]["line"])), {row["function"]: int(row["line"]) for row in rows})
        self.assertEqual(tree["calls"]["inlined"], [0, 0, 1])

    def test_lines_compare_across_build_directories(self):
        for host in ("new", "old"):
            build = self.registered(compiler=(*PROFILING, f"-ffile-prefix-map={SOURCE}=/{host}"))
            self.send({(frame(build, "main"),): 1}, host=host)
        rows = self.table("csv-lines", "--host", "new", "--base", "host=old")
        self.assertEqual([(row["self_ns"], row["base_self_ns"]) for row in rows], [("1", "1")])

    def test_a_huge_tree_loses_detail_but_no_weight(self):
        stacks = {(f"top{i % 50}", f"middle{i // 50}", *"abcdefghij" * 10): 1 + i for i in range(2600)}
        self.send(stacks)
        tree = self.tree()
        shown = stacks_in(tree)
        self.assertLess(len(tree["calls"]["depth"]), 250_100)
        self.assertEqual(sum(shown.values()), sum(stacks.values()))
        self.assertEqual(shown[max(stacks, key=stacks.get)], 2600)
        self.assertIn(("top0", "[smaller]"), shown)
        self.assertEqual(dict(zip(tree["functions"]["name"], tree["functions"]["self"]))["j"], sum(stacks.values()))

    def test_no_cell_is_a_formula_whatever_the_separator(self):
        names = ["=1+1", "+A1", "-2", "@SUM(A1)", " =1", "\t=1", "\r=1", "a;=1", 'a;"=1', "a,=1", "operator=", "größe"]
        self.send({(name,): 1 for name in names})
        text = self.stacks("--format", "csv").stdout[1:]
        for separator in ",;\t":
            cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
            self.assertEqual([cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))], [], separator)
        self.assertLessEqual({"'=1+1", "a,=1", "operator=", "größe"}, {row["function"] for row in self.table("csv")})

    def test_the_time_line_has_each_batch_once(self):
        now, chance = int(time.time()), random.Random(5)
        sent = [(now - chance.randrange(100, 7000), chance.choice("ab"), chance.randint(1, 99)) for _ in range(20)]
        for at, host, weight in sent:
            self.send({("main",): weight}, at=at, host=host, labels={"zone": host})
        for query, hosts, step in (("", "ab", 60), ("&since=3h&host=a", "a", 60), ("&select=zone=b", "b", 60), ("&since=7d", "ab", 3600)):
            line = self.server.call("GET", f"/v1/stacks/timeline?service={self.name}{query}")
            expected = [0] * ((line["until"] - line["since"]) // step)
            for at, host, weight in sent:
                if host in hosts:
                    expected[(at - line["since"]) // step] += weight
            self.assertEqual((line["step"], line["weights"]), (step, expected), query)

    def test_the_time_line_of_a_build_has_the_stacks_that_pass_through_it(self):
        old, new, now = self.registered(), self.registered(), int(time.time())
        sent = {now - 1500: (5, 1), now - 700: (3, 4), now - 100: (1, 8)}
        for at, (in_old, in_new) in sent.items():
            self.send({(frame(old, "main"),): in_old, (frame(new, "main"), "callee"): in_new}, at=at)
        for query in "", "&since=1h&host=host", "&since=7d":
            line = self.server.call("GET", f"/v1/stacks/timeline?service={self.name}&build_id={new.id}{query}")
            expected = [0] * len(line["weights"])
            for at, (_, in_new) in sent.items():
                expected[(at - line["since"]) // line["step"]] += in_new
            self.assertEqual(line["weights"], expected, query)

    def test_choices_and_time_lines_keep_to_what_is_granted(self):
        build = self.registered("--release", "secret")
        for service in ("granted", "hidden"):
            self.send({("main",): 1}, event=f"{service}-event", service=service, host=f"{service}-host", labels={"of": service})
        self.server.send(build.batch({"day": 10}, service="granted"))
        token = self.server.new_token("viewer", "guest")
        self.server.call("PUT", "/v1/owners/guest", {"services": ["grant*"]})
        choices = self.server.call("GET", "/v1/stacks/choices", token=token)
        self.assertEqual((choices["services"], choices["events"]), (["granted"], ["granted-event"]))
        self.assertIn({"key": "of", "value": "granted"}, choices["labels"])
        self.assertNotRegex(json.dumps(choices), f"hidden|secret|{self.name}")
        self.assertIn("secret", json.dumps(self.server.call("GET", "/v1/stacks/choices?service=granted")))
        for path in ("choices?service=hidden", "timeline?service=hidden", "timeline", "timeline?host=hidden-host"):
            self.assertEqual(self.server.request("GET", f"/v1/stacks/{path}", token=token).status, 403, path)

    def test_files_are_compressed_cached_and_credited(self):
        page = self.server.request("GET", "/flame", token="")
        self.assertRegex(page.headers["Content-Security-Policy"], "^default-src 'none'; script-src 'self';.* trusted-types$")
        plain = self.server.request("GET", "/assets/index.js", token="", headers={"Accept-Encoding": "gzip;q=0"})
        zipped = self.server.request("GET", "/assets/index.js", token="", headers={"Accept-Encoding": "br, gzip"})
        self.assertEqual(gzip.decompress(zipped.data), plain.data)
        self.assertEqual(self.server.request("GET", "/assets/index.js", headers={"If-None-Match": plain.headers["ETag"]}).status, 304)
        self.assertEqual(self.server.request("GET", "/assets/other.js").status, 404)
        licences = self.server.request("GET", "/assets/licences.txt").data.decode()
        for package in json.loads((SOURCE / "api/web/package.json").read_text())["dependencies"].keys() - {"vite"}:
            self.assertIn(f"== {package} ", licences)
        for terms in ("Permission is hereby granted", "SIL OPEN FONT LICENSE"):
            self.assertIn(terms, licences)

    def sign_in(self, token=None, **headers) -> tuple[dict, str]:
        """The headers of a request in the new session, and the cookie as it was set."""
        reply = self.server.request("POST", "/v1/session", token=token, headers=headers)
        cookie = reply.headers["Set-Cookie"]
        return {"Cookie": cookie.split(";")[0], "Anneal-Session-Key": json.loads(reply.data)["key"]}, cookie

    def status_with(self, headers, method="GET", path="/v1/whoami", server=None) -> int:
        return (server or self.server).request(method, path, token="", headers=headers).status

    def test_a_session_needs_both_halves_and_has_its_tokens_role(self):
        session, cookie = self.sign_in(self.server.new_token("viewer"))
        other, secure = self.sign_in(Origin="https://anneal.example")
        self.assertRegex(cookie, r"^anneal_session=\w{48}; .*HttpOnly; SameSite=Strict$")
        self.assertRegex(secure, r"^__Host-anneal_session=.*; Secure$")
        self.assertEqual((self.status_with(session), self.status_with(other)), (200, 200))
        halves = [{name: value} for name, value in session.items()]
        for headers in (*halves, other | halves[0], other | halves[1]):
            self.assertEqual(self.status_with(headers), 401, headers)
        self.assertEqual(self.status_with(session, "POST", "/v1/jobs"), 403)
        self.assertEqual(self.status_with(session, "POST", "/v1/session"), 403)
        self.assertNotIn(session["Anneal-Session-Key"], self.server.sql("TABLE sessions"))

    def test_a_session_ends_with_time_or_its_token(self):
        made = self.server.call("POST", "/v1/tokens", {"role": "viewer", "owner": "default"})
        revoked, _ = self.sign_in(made["token"])
        self.server.call("DELETE", f"/v1/tokens/{made['id']}")
        self.assertEqual(self.status_with(revoked), 401)
        expired, _ = self.sign_in()
        self.server.sql("UPDATE sessions SET expires_at = now()")
        self.assertEqual(self.status_with(expired), 401)
        self.sign_in()
        self.assertEqual(self.server.sql("SELECT count(*) FROM sessions"), "1")

    def test_a_session_holds_on_every_replica(self):
        installation = Installation(self.enterContext(Postgres()), None)
        self.server = self.enterContext(installation.replica())
        other = self.enterContext(installation.replica())
        session, _ = self.sign_in()
        self.assertEqual(self.status_with(session, server=other), 200)
        self.assertEqual(self.status_with(session, "DELETE", "/v1/session", server=other), 200)
        self.assertEqual(self.status_with(session), 401)


unittest.main()
