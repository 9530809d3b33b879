"""Stacks in the programs that people open them with: pprof and a browser."""

import html
import json
import re
import unittest

from harness import run
from stack_batches import Kernel, Native
from stack_fixtures import HOSTILE, StacksTest, frame, frame_in_mix

MS = 10**6

# Runs after the flame graph's own script, and leaves what it saw in the document.
VISITOR = """<script>
const named = (name) => frames.find((frame) => frame.name === name).element;
const shown = () => Object.fromEntries(frames.filter((frame) => frame.element.style.display !== "none").map((frame) =>
  [frame.element.lastChild.textContent, Math.round(frame.element.width.baseVal.valueInSpecifiedUnits)]));
const seen = { title: document.title };
named("day").lastChild.dispatchEvent(new MouseEvent("click", { bubbles: true }));
seen.zoomed = shown();
window.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
seen.whole = shown();
const box = document.querySelector("input");
box.value = "MIX";
box.dispatchEvent(new Event("input"));
seen.search = details.textContent;
named("night").dispatchEvent(new MouseEvent("mouseover", { bubbles: true }));
seen.hover = details.textContent;
page.setAttribute("data-seen", JSON.stringify(seen));
</script></svg>"""


class Viewers(StacksTest):
    def pprof(self, options, *pprof_options) -> str:
        path = self.directory / "stacks.pprof"
        self.server.anneal("stacks", "--host", self.name, *options, "-o", path)
        result = run("go", "tool", "pprof", *pprof_options, path, env=self.server.env | {"HOME": str(self.directory)})
        self.assertEqual(result.stderr, "")
        return result.stdout

    def test_pprof_reads_names_lines_and_tags(self):
        build = self.registered()
        main, inlined, unknown = frame(build, "main"), frame_in_mix(build, "day"), Native("ab" * 20, 0x40, "/lib/libx.so")
        self.send({(main, inlined): 70 * MS, (main, unknown, Kernel("do_syscall_64")): 30 * MS}, host=self.name)
        traces = " ".join(self.pprof((), "-traces").split())
        self.assertIn("Type: cpu", traces)
        self.assertIn(f"service: {self.name} 70ms mix (inline) day main -", traces)
        self.assertIn("30ms do_syscall_64 libx.so+0x40 main -", traces)

        raw = self.pprof((), "-raw")
        expected = run("llvm-symbolizer-19", "-e", build.path, hex(inlined.address)).stdout.split()
        for function, place in zip(expected[::2], expected[1::2]):
            self.assertIn(f"{function} {place.rpartition(':')[0]}", raw)
        self.assertIn(f"/srv/program {build.id}", raw)

    def test_pprof_shows_a_difference_against_the_base(self):
        self.send({("main", "parse"): 100}, "page-faults", host=self.name, labels={"release": "1"})
        self.send({("main", "parse"): 60, ("main", "cache"): 10}, "page-faults", host=self.name, labels={"release": "2"})
        top = self.pprof(("-e", "page-faults", "--label", "release=2", "--base", "release=1"), "-top")
        self.assertRegex(top, r"(?m)^ *-40 +40.00%.* parse$")
        self.assertRegex(top, r"(?m)^ *10 +10.00%.* cache$")

    def test_a_browser_zooms_and_searches_and_runs_no_symbol(self):
        self.send({("main", "day", "mix", "mix"): 30, ("main", "day"): 10, ("main", "night", "mix"): 59, (HOSTILE,): 1})
        path = self.directory / "graph.svg"
        path.write_text(self.stacks("--format", "svg").stdout.removesuffix("</svg>\n") + VISITOR)
        # Chromium's sandbox refuses root, which the tests may be. It is left no way onto the network.
        browser = ["chromium", "--headless", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
        document = run(*browser, f"--user-data-dir={self.directory}", "--window-size=1200,600", "--dump-dom", path, timeout=100).stdout
        seen = json.loads(html.unescape(re.search(r'data-seen="([^"]*)"', document)[1]))
        self.assertEqual(seen["title"], "cpu flame graph")
        self.assertEqual(seen["zoomed"], {"all": 100, "main": 100, "day": 100, "mix": 75})
        self.assertEqual((seen["whole"]["day"], seen["whole"]["night"]), (40, 59))
        self.assertEqual(seen["search"], "Matches cover 89.00% of the whole graph.")
        self.assertEqual(seen["hover"], "59.00% (59 ns) · night")


unittest.main()
