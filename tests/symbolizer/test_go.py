"""Go programs, which must give the same answers with and without DWARF."""

import re
import unittest

from fixtures import PROGRAMS, SymbolizerTest, symbols
from harness import CACHE


class Go(SymbolizerTest):
    go = "/usr/bin/go"

    def build_go(self, name, *flags, **settings):
        settings = {"GOCACHE": str(CACHE / "go-build"), "GOFLAGS": "", "CGO_ENABLED": "0"} | settings
        self.run_here(self.go, "build", *flags, "-o", name, PROGRAMS / "hello.go", env=self.environment | settings)
        return self.directory / name

    def assert_stripped_is_alike(self, binary):
        self.assert_like_llvm(binary)
        self.run_here("llvm-strip-19", binary, "-o", "stripped")
        whole, stripped = self.report(binary), self.report("stripped")
        for key in ["id", "compiler", "release"]:
            self.assertEqual(stripped[key], whole[key])
        self.assertEqual(stripped["compiler"], "go")

        own = {
            name: found
            for name, found in symbols(binary).items()
            if re.match(r"main\.|runtime\.(malloc|gc[A-Z])", name) and self.is_code(whole, found)
        }
        addresses = [address for found in own.values() for address in found]

        # Before Go 1.21, the runtime's tables leave out a generic function's type arguments.
        def plain(answers):
            return [re.sub(r"\[.*\]|\.abi0", "", answer) for answer in answers]

        self.assert_answers(addresses, plain(self.ours("stripped", addresses)), plain(self.llvm(binary, addresses)))
        return stripped

    @staticmethod
    def is_code(report, found):
        return any(piece["begin"] == found.start for piece in report["pieces"])

    def test_stripped(self):
        report = self.assert_stripped_is_alike(self.build_go("program"))
        if report["release"] < 20:
            self.assertIn("Go 1.20", report["findings"]["no_start_lines"]["remedy"])
            return
        self.assertEqual(report["findings"], {})
        generic = next(piece for piece in report["pieces"] if piece["function"].startswith("main.repeat["))
        chains = [[frame[:3] for frame in chain] for _, _, chain in generic["spans"]]
        self.assertIn([["main.square", 6, 6], ["main.(*counter).add", 8, 8], [generic["function"], 11, 13]], chains)

    def test_each_kind_of_id(self):
        by_go_id = self.build_go("first", "-ldflags=-B=none" if self.writes_gnu_id() else "-ldflags=")
        stripped, debug = self.split_off_debug_file(by_go_id)
        self.assertEqual(self.report(debug)["id"], self.report(stripped)["id"])
        self.assertEqual(
            self.report(self.build_go("second", "-ldflags=-B=0x0123456789abcdef"))["id"], "0123456789abcdef"
        )

        # Bazel gives every program the same Go id.
        placeholder = "-ldflags=-buildid=redacted" + (" -B=none" if self.writes_gnu_id() else "")
        one, other = self.build_go("one", placeholder), self.build_go("other", placeholder, "-gcflags=-N")
        self.assertNotEqual(self.report(one)["id"], self.report(other)["id"])
        self.run_here("strip", one, "-o", "one-stripped")
        self.assertEqual(self.report("one-stripped")["id"], self.report(one)["id"])

    def writes_gnu_id(self):
        return int(re.search(r"go1\.(\d+)", self.run_here(self.go, "version").stdout)[1]) >= 24


if __name__ == "__main__":
    unittest.main()
