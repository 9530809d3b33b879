"""Selecting, naming and writing stacks."""

import os
import random
import time
import unittest
from collections import Counter
from datetime import datetime, timezone
from xml.etree import ElementTree

from fixtures import Build
from stack_batches import SVG, Incomplete, Kernel, Native, encode_stacks, read_flame_graph, read_folded, stack_batch
from stack_fixtures import HOSTILE, StacksTest, frame, frame_in_mix
from upstream import Upstream

HOUR = 3600


class Stacks(StacksTest):
    @classmethod
    def setUpClass(cls):
        cls.upstream, cls.public = cls.enterClassContext(Upstream()), cls.enterClassContext(Upstream())
        cls.OPTIONS = ("--debuginfod", f"http://{cls.upstream.address}", "--debuginfod", f"http://{cls.public.address},public")
        super().setUpClass()

    # Names

    def test_stacks_get_their_names_when_debug_info_arrives(self):
        build = Build()
        main, inlined = frame(build, "main"), frame_in_mix(build, "day")
        for _ in range(5):
            self.send({(main, inlined): 6, (main, frame(build, "day"), Kernel("schedule")): 2})
        before = self.stacks()
        self.assertEqual(read_folded(before.stdout)[f"program+{main.address:#x};program+{inlined.address:#x}"], 30)
        self.assertIn(f"100% of these stacks end in code of program (build {build.id})", before.stderr)

        self.server.anneal("register", self.name, build.path)
        after = self.stacks()
        self.assertEqual((after.stdout, after.stderr), ("main;day;mix 30\nmain;day;schedule 10\n", ""))

    def test_debuginfod_is_asked_and_a_public_one_only_about_system_files(self):
        private, system = Build(), Build()
        self.upstream.answers[private.id] = private.path.read_bytes()
        self.public.answers[system.id] = system.path.read_bytes()
        self.send({(Native(system.id, system.symbols["main"][0], "/usr/lib/libsystem.so"), frame(private, "night")): 1})
        self.assertEqual(self.folded("--wait", 120), {"main;night": 1})
        self.assertNotIn(private.id, self.public.asked)

    def test_names_are_their_owners(self):
        build, ours, theirs = Build(), self.token("owner", "ours", ["*"]), self.token("viewer", "theirs", ["*"])
        self.server.anneal("register", self.name, build.path, env=self.with_token(ours))
        self.send({(frame(build, "day"),): 1})
        self.assertEqual(self.folded(env=self.with_token(ours)), {"day": 1})
        self.assertEqual(self.folded(env=self.with_token(theirs)), {f"program+{build.symbols['day'][0]:#x}": 1})

    def test_an_incomplete_stack_says_so(self):
        self.send({("main", "work"): 3, Incomplete(("work",)): 1})
        self.assertEqual(self.folded(), {"main;work": 3, "[incomplete];work": 1})

    def test_samples_without_a_stack_are_mentioned(self):
        self.server.send(stack_batch(encode_stacks({"cpu": {("main",): 1}}, dropped=3), service=self.name))
        self.assertIn("75.0% of the samples gave no stack", self.stacks().stderr)

    # Selecting

    def test_any_selection_is_the_sum_of_its_batches(self):
        rng, sent, now = random.Random(6), [], int(time.time())
        for step in range(3):  # later steps add to the sums that earlier ones stored
            for _ in range(50):
                stacks = {tuple(rng.choices("abc", k=rng.randint(1, 4))): rng.randint(1, 10**12) for _ in range(5)}
                terms = {"host": rng.choice(["h1", "h2"]), "labels": {"zone": rng.choice("xy")}, "at": now - rng.randrange(3 * HOUR)}
                terms["jobs"] = rng.sample([71, 72, 73], rng.randint(0, 2))
                self.send(stacks, **terms)
                sent.append((terms, stacks))
            since = sent[step][0]["at"]
            iso = datetime.fromtimestamp(since, timezone.utc).isoformat()
            for options, passes in [
                ((), lambda terms: True),
                (("--host", "h1"), lambda terms: terms["host"] == "h1"),
                (("--host", "h2", "--label", "zone=y"), lambda terms: terms["host"] == "h2" and terms["labels"]["zone"] == "y"),
                (("--job", "72"), lambda terms: 72 in terms["jobs"]),
                (("--since", iso), lambda terms: terms["at"] >= since),
                (("--until", since), lambda terms: terms["at"] < since),
            ]:
                expected = Counter()
                for stacks in (stacks for terms, stacks in sent if passes(terms)):
                    expected.update({";".join(stack): value for stack, value in stacks.items()})
                self.assertEqual(self.folded(*options, check=bool(expected)), expected, options)

    def test_a_batch_that_is_sent_twice_counts_once(self):
        self.server.send(*[stack_batch({"cpu": {("main",): 5}}, service=self.name)] * 2)
        self.assertEqual(self.folded(), {"main": 5})

    def test_a_build_selects_the_stacks_that_pass_through_it(self):
        old, new = self.registered(), self.registered()
        self.send({(frame(old, "main"), "libc"): 1, (frame(new, "main"), "libc"): 20, ("other",): 300})
        self.assertEqual(self.folded("--build-id", new.id.upper()), {"main;libc": 20})
        self.assertEqual(self.stacks("--build-id", new.id, "--base", f"build-id={old.id}").stdout, "main;libc 1 20\n")

    def test_events(self):
        self.send({("main",): 1000})
        events = {"cpu": {("main",): 30}, "off-cpu": {("main", Kernel("schedule")): 70}, "PAGE-FAULTS": {("main",): 4}}
        self.server.send(stack_batch(events, service=self.name))
        self.assertEqual(self.folded(), {"main": 1030})
        self.assertEqual(self.folded("--event", "off-cpu"), {"main;schedule": 70})
        self.assertEqual(self.folded("--event", "wall"), {"main": 30, "main;schedule": 70})
        self.assertEqual(self.folded("--event", "Page-Faults"), {"main": 4})
        units = [self.server.request("GET", f"/v1/stacks?event={event}").headers["Anneal-Unit"] for event in ("wall", "page-faults")]
        self.assertEqual(units, ["nanoseconds", "events"])

    def test_groups(self):
        self.send({("main",): 1}, service="one", host=self.name, labels={"zone": "x"})
        self.send({("main",): 2}, service="two", host=self.name)
        for options, expected in [
            ((), {"one;main": 1, "two;main": 2}),
            (("--group-by", "zone"), {"x;main": 1, "[no zone];main": 2}),
            (("--group-by", "host"), {f"{self.name};main": 3}),
            (("--group-by", "none"), {"main": 3}),
        ]:
            self.assertEqual(read_folded(self.server.anneal("stacks", "--host", self.name, *options).stdout), expected)

    def test_no_stacks_is_an_error_that_says_what_there_is(self):
        self.send({("main",): 1}, at=time.time() - 72 * HOUR)
        self.assertRefused(self.stacks(check=False), "no cpu stacks", "the newest are older; try --since")
        self.assertEqual(self.folded("--since", "4d"), {"main": 1})
        self.assertRefused(self.stacks("--event", "cycles", check=False), "the events so far are", "cpu")
        self.assertRefused(self.refused("stacks", "--service", self.name[:-1]), f"did you mean '{self.name}'?")
        self.assertRefused(self.refused("stacks", "--service", "unheard-of"), "stacks of other services")
        self.assertRefused(self.stacks("--since", "4d", "--base", "host=absent", check=False), "host=absent")

    def test_malformed_queries(self):
        for query, phrase in {
            "since=yesterday": "not a time", "since=1h&until=2h": "ends before", "format=png": "no format", "base=": "is empty",
            "select=zone": "not KEY=VALUE", "host=a&select=host%3Db": "twice", "job=0": "not a job", "host=%ff": "UTF-8",
            "event=%ff": "UTF-8", "wait=-1": "the wait", "hosts=a": "unknown",
        }.items():  # fmt: skip
            response = self.server.request("GET", f"/v1/stacks?{query}")
            self.assertEqual(response.status, 400, query)
            self.assertIn(phrase, response.data.decode())

    def test_the_longest_names_do_not_stop_the_accounts(self):
        service, event = os.urandom(2048).hex(), os.urandom(2048).hex()
        self.server.send(stack_batch({event: {("main",): 1}, "cpu": {("main",): 2}}, service=service, host=service))
        self.assertEqual(self.server.anneal("stacks", "--service", service).stdout, "main 2\n")

    # Writing

    def test_a_small_batch_cannot_fill_the_memory(self):
        trunk = ("x" * 4096,) * 500
        self.send({(*trunk, str(leaf)): 1 for leaf in range(300)})
        self.assertRefused(self.stacks(check=False), "more than 512 MiB")

    def test_a_flame_graph_has_the_shape_of_its_stacks(self):
        build = self.registered()
        main = frame(build, "main")
        self.send({(main, frame(build, "night")): 10**9, (main, frame_in_mix(build, "day")): 25 * 10**8, (main,): 15 * 10**8})
        self.stacks("-o", self.directory / "graph.SVG")
        frames = read_flame_graph((self.directory / "graph.SVG").read_text())
        self.assertEqual([(each["name"], each["x"], each["width"], each["y"]) for each in frames],
                         [("all", 0, 100, 0), ("main", 0, 100, 18), ("day", 0, 50, 36), ("mix", 0, 50, 54), ("night", 50, 20, 36)])  # fmt: skip
        self.assertEqual([each["figures"] for each in frames[1:4]],
                         ["100.00% (5.00 s), self 1.50 s", "50.00% (2.50 s)", "50.00% (2.50 s), self 2.50 s, inlined"])  # fmt: skip

    def test_differences(self):
        self.send({("main", "gone"): 10, ("main", "same"): 10}, host="a", at=time.time() - 2 * HOUR)
        self.send({("main", "new"): 500, ("main", "same"): 500}, host="b")
        for options in ("--host", "b", "--base", "host=a"), ("--since", "1h", "--base", "until=1h"):
            self.assertEqual(self.stacks(*options).stdout, "main;gone 10 0\nmain;new 0 500\nmain;same 10 500\n")
        frames = {each["name"]: each for each in read_flame_graph(self.stacks(*options, "--format", "svg").stdout)}
        self.assertEqual([frames[name]["width"] for name in ("gone", "new", "same")], [25, 25, 50])
        self.assertEqual([frames[name]["fill"] for name in ("gone", "new")], ["hsl(215,85%,66%)", "hsl(4,85%,66%)"])
        self.assertIn(",0%,", frames["same"]["fill"])
        self.assertEqual(frames["new"]["figures"], "+50.00 points: from 0.00% (0) to 50.00% (500 ns)")

    def test_symbols_and_labels_stay_text(self):
        self.send({(HOSTILE, Native("ab" * 20, 16, "/" + HOSTILE.replace("/", ""))): 7}, host=HOSTILE, event=HOSTILE)
        options = ("--host", HOSTILE, "--group-by", "host", "--event", HOSTILE)
        result = self.stacks(*options)
        shown = HOSTILE.replace("\n", r"\x0a").replace("\x1b", r"\x1b")
        names = [shown, shown, shown.replace("/", "") + "+0x10"]
        self.assertEqual(result.stdout, ";".join(name.replace(";", ":") for name in names) + " 7\n")
        self.assertNotIn("\x1b", result.stderr)

        graph = self.stacks(*options, "--format", "svg").stdout
        self.assertEqual([each["name"] for each in read_flame_graph(graph)[1:]], [name.replace("\uffff", "\ufffd") for name in names])
        self.assertEqual(len(list(ElementTree.fromstring(graph.encode()).iter(f"{SVG}script"))), 1)


unittest.main()
