"""What `cmake --install` puts in place. prove.py, which is not among the tests, tries it on clean machines."""

import re
import tempfile
import unittest
from pathlib import Path

from harness import BUILD, SOURCE, run

COMPLETE = """
source "$1/share/bash-completion/completions/$2"; PATH=$1/bin:$PATH; shift
COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
_anneal "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"
"""


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.prefix = Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / "a prefix"
        run("cmake", "--install", BUILD, "--prefix", cls.prefix)

    def complete(self, *words):
        return run("bash", "-c", COMPLETE, "bash", self.prefix, *words).stdout.split()

    def test_completion(self):
        for words, expected in (
            (["anneal", "un"], ["unpin", "unregister"]),
            (["anneal", "token", ""], ["create", "list", "revoke"]),
            (["anneal", "token", "create", "--ro"], ["--role"]),
            (["anneal", "token", "create", "--role", "b"], ["builder"]),
            (["anneal", "pull", "status", "--upd"], ["--update-lock"]),
            (["anneal", "pull", "--format", "ll"], ["llvm", "llvm-text"]),
            (["anneal", "server", "--log-format", "="], ["text", "json"]),
            (["anneal", "pull", "-o", ""], []),
            (["anneal-sampler", "--branches", "=", "l"], ["lookahead"]),
            (["anneal-sampler", "--dormant", "--freq"], ["--frequency"]),
            (["anneal-sampler", "--", "make", "--freq"], []),
        ):
            with self.subTest(words):
                self.assertCountEqual(self.complete(*words), expected)

    def test_every_command_has_a_man_page_with_its_options(self):
        pages = self.prefix / "share/man/man1"
        if "ANNEAL_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text():
            self.skipTest("a sanitized build has no man pages")
        commands = re.findall(r'\{"([a-z]+)", "', (SOURCE / "cli/main.c").read_text())
        self.assertIn("pull", commands)
        for command in ["anneal-sampler"], ["anneal", "token", "create"], *(["anneal", name] for name in commands):
            with self.subTest(command):
                page = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=500n", pages / f"{'-'.join(command)}.1")
                self.assertEqual(page.stderr, "")
                self.assertIn("\nEXAMPLE\n", page.stdout)
                usage = run(self.prefix / "bin" / command[0], *command[1:], "--help").stdout
                for option, text in re.findall(r"^  (-\S.*?)  +(.*)", usage, re.MULTILINE):
                    self.assertRegex(page.stdout, rf"{re.escape(option)}\s+{re.escape(text)}")

    def test_the_sampler_gets_the_documented_capabilities_and_no_more(self):
        rows = re.findall(r"^\| (`CAP_.*?) \|", (SOURCE / "docs/sampler.md").read_text(), re.MULTILINE)
        documented = re.findall(r"CAP_(\w+)", " ".join(rows))
        self.assertIn("BPF", documented)
        unit = (self.prefix / "lib/systemd/system/anneal-sampler.service").read_text()
        for setting in "AmbientCapabilities", "CapabilityBoundingSet":
            self.assertCountEqual(re.findall(r"CAP_(\w+)", re.search(f"{setting}=.*", unit)[0]), documented)
        manifest = (SOURCE / "deploy/kubernetes/sampler.yaml").read_text()
        self.assertCountEqual(re.search(r"add: \[(.*)\]", manifest)[1].split(", "), documented)


unittest.main()
