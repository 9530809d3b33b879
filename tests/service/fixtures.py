"""Builds of program.c, and a test case with a server."""

import atexit
import functools
import json
import os
import re
import shutil
import tempfile
import unittest
from pathlib import Path

from batches import SAMPLE_NS, Binary, batch, build_id_of, encode_counts
from harness import BUILD, SOURCE, run
from server import Server

PROGRAM = Path(__file__).with_name("program.c")
PROFILING = ("clang-19", "-gline-tables-only", "-fdebug-info-for-profiling")
SCRATCH = Path(tempfile.mkdtemp(prefix="anneal-test-"))
PLACEHOLDER_ID = "5ca1ab1e" * 5
atexit.register(shutil.rmtree, SCRATCH)


def new_directory() -> Path:
    return Path(tempfile.mkdtemp(dir=SCRATCH))


def symbols_of(path: Path) -> dict:
    """Each symbol's address and size."""
    symbols = [line.split() for line in run("nm", "-S", path).stdout.splitlines()]
    return {words[3]: (int(words[0], 16), int(words[1], 16)) for words in symbols if len(words) == 4}


def running(build_id: str, symbols: dict, samples: dict, **details) -> Binary:
    """Samples spread evenly over whole functions. Other names stand for code outside any function."""
    ranges, branches = {}, {}
    for function, count in samples.items():
        start, size = symbols.get(function, (1 << 30, 16))
        ranges[start, start + size - 1] = branches[0, start] = count * SAMPLE_NS // size
    return Binary(build_id, sum(samples.values()), encode_counts(ranges, branches), **details)


@functools.cache
def _compile(command: tuple) -> tuple[bytes, dict]:
    path = new_directory() / "program"
    run(*command, "-O2", f"-Wl,--build-id=0x{PLACEHOLDER_ID}", PROGRAM, "-o", path)
    return path.read_bytes(), symbols_of(path)


class Build:
    """The program under a build-id of its own, so that tests can share a server."""

    def __init__(self, *command, path: Path | None = None):
        image, self.symbols = _compile(command or PROFILING)
        self.id = os.urandom(20).hex()
        self.path = path or new_directory() / "program"
        self.path.write_bytes(image.replace(bytes.fromhex(PLACEHOLDER_ID), bytes.fromhex(self.id)))
        self.path.chmod(0o755)

    def copy(self, *objcopy_options, name="program") -> Path:
        path = new_directory() / name
        run("objcopy", *objcopy_options, self.path, path)
        return path

    def running(self, samples: dict, **details) -> Binary:
        return running(self.id, self.symbols, samples, **details)

    def batch(self, samples: dict, **details) -> bytes:
        return batch(self.running(samples), **details)


def shares(text_profile: str) -> dict:
    """Each function's share of a profile in LLVM's text format."""
    totals = {name: int(total) for name, total in re.findall(r"^(\S+):(\d+):\d+$", text_profile, re.M) if int(total)}
    return {name: round(total / sum(totals.values()), 2) for name, total in totals.items()}


class ServerTest(unittest.TestCase):
    """The tests of a class share a server, and each has a name and a directory of its own."""

    OPTIONS = ()

    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(Server(*cls.OPTIONS))

    def setUp(self):
        self.name = self._testMethodName
        self.directory = new_directory()

    def registered(self, *options, compiler=()) -> Build:
        build = Build(*compiler)
        self.server.anneal("register", self.name, build.path, *options)
        return build

    def pull(self, *options) -> str:
        return self.server.anneal("pull", self.name, "-o", "-", "--format", "llvm-text", *options).stdout

    def token(self, role, owner, services=None):
        token = self.server.new_token(role, owner)
        if services:
            self.server.call("PUT", f"/v1/owners/{owner}", {"services": services})
        return token

    def with_token(self, token):
        return self.server.env | {"ANNEAL_TOKEN": token}

    def assertRefused(self, result, *phrases, status=1):
        """The command failed, and said so in one line."""
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertEqual(len(result.stderr.splitlines()), 1, result.stderr)
        for phrase in phrases:
            self.assertIn(phrase, result.stderr)

    def refused(self, *arguments, **options):
        return self.server.anneal(*arguments, check=False, **options)


def recipe(title: str) -> str:
    return re.search(rf"^### {title}\n.*?^```\w+\n(.*?)^```", (SOURCE / "docs/builds.md").read_text(), re.M | re.S)[1]


class RecipeTest(ServerTest):
    def setUp(self):
        super().setUp()
        self.env = {name: value for name, value in self.server.env.items() if not name.startswith("CCACHE_")}
        self.env |= {"PATH": f"{BUILD}:{os.environ['PATH']}", "CCACHE_DIR": str(new_directory())}

    def own(self, text: str) -> str:
        """A recipe with this test's name in place of the manual's."""
        return re.sub(r"(pull|register|NAME) search", rf"\1 {self.name}", text)

    def shell(self, *command):
        return run(*command, cwd=self.directory, env=self.env)

    def publish(self, binary: str, function: str, format: str) -> None:
        path = self.directory / binary
        self.server.send(batch(running(build_id_of(path), symbols_of(path), {function: 1000})))
        self.server.anneal("pull", self.name, "--fresh", "--format", format, "-o", self.directory / "published")

    def assertBuiltWithLatest(self):
        latest = json.loads(self.server.anneal("versions", self.name, "--json").stdout)["lines"][0]["versions"][0]
        self.assertEqual(self.server.status(self.name)["builds"][0]["profile"], latest["digest"])
