"""What every command shares: help, suggestions for slips, and progress on a terminal."""

import os
import pty
import re
import select
import socket
import subprocess
import unittest

from fixtures import Build, ServerTest
from harness import ANNEAL

ERASE = b"\x1b[K"


class Terminal:
    """A command whose stderr is a terminal."""

    def __init__(self, *arguments, env):
        self.screen, its_end = pty.openpty()
        self.seen = b""
        self.process = subprocess.Popen([ANNEAL, *arguments], stdin=subprocess.PIPE, stderr=its_end, env=env | {"TERM": "xterm"})
        os.close(its_end)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        with self.process:
            self.process.kill()
        os.close(self.screen)

    def wait_for(self, pattern: bytes):
        while not re.search(pattern, self.seen):
            try:
                if not select.select([self.screen], [], [], 120)[0]:
                    raise TimeoutError
                self.seen += os.read(self.screen, 4096)
            except OSError as error:
                raise AssertionError(f"{pattern} is not in {self.seen}") from error


class CommandLine(ServerTest):
    def test_every_help_has_an_example(self):
        usage = self.server.anneal("--help").stdout
        commands = [[name] for name in re.findall(r"^  ([a-z]+) +[A-Z]", usage, re.M)]
        self.assertIn(["pull"], commands)
        for command in [], *commands, ["token", "create"], ["token", "list"], ["token", "revoke"]:
            self.assertRegex(self.server.anneal("help", *command).stdout, "Example:\n  .*" + " ".join(["anneal", *command]))

    def test_slips_get_a_suggestion(self):
        for line, phrase in [
            ("stauts", "did you mean 'status'?"),
            ("help regsiter", "did you mean 'register'?"),
            ("frobnicate", "`anneal --help` lists the commands"),
            ("--server x status", "a command must come before '--server'"),
            ("token craete", "did you mean 'create'?"),
            ("pull x --fromat llvm", "did you mean --format?"),
            ("pull x --allow_missing", "did you mean --allow-missing?"),
            ("pull x --token=abc", "did you mean --token-file?"),
            ("pull x --zzzzzz", "see `anneal pull --help`"),
            ("pull x -o - --probes maybe", "yes or no"),
            ("server --dta x", "did you mean --data?"),
            ("convert x --format lvm", "did you mean 'llvm'?"),
            ("stacks --format foldde", "did you mean 'folded'?"),
            ("symbolize --output-style=jsno", "did you mean 'json'?"),
            ("register ./search", "'./search' cannot be a name; a name comes first"),
        ]:
            with self.subTest(line):
                self.assertRefused(self.refused(*line.split()), phrase, status=2)

    def test_a_pull_that_may_miss_still_points_out_a_mistyped_name(self):
        self.registered()
        result = self.server.anneal("pull", self.name[:-1], "-o", self.directory / "profile", "--allow-missing")
        self.assertIn(f"did you mean '{self.name}'?", result.stderr)

    def test_a_token_variable_that_is_empty_or_names_a_file(self):
        self.assertRefused(self.refused("status", env=self.with_token("")), "none was given")
        self.assertRefused(self.refused("status", env=self.with_token(str(self.server.data / "admin.token"))), "name of a file")

    def test_long_work_shows_progress(self):
        """Each command is held up, by its input or by a server that never answers, until it has shown its line."""
        silent = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        port, program, output = silent.getsockname()[1], Build().path, self.directory / "output"
        server = "--server", f"127.0.0.1:{port}"
        place = "--database", f"postgresql://127.0.0.1:{port}/anneal?connect_timeout=0", "--blobs", self.directory
        cases = {
            b"reading -": ("convert", "-", "--binary", program, "-o", output),
            b"importing -": ("import", "-"),
            b"sending .*program": ("register", self.name, program, *server),
            b"preparing the profile": ("pull", self.name, "-o", output, *server),
            b"preparing the stacks": ("stacks", *server),
            b"the server is working": ("gains", *server),
            b"copying the database": ("backup", self.directory / "backup", *place),
        }
        terminals = {text: self.enterContext(Terminal(*command, env=self.server.env)) for text, command in cases.items()}
        for text, terminal in terminals.items():
            terminal.wait_for(text + rb" .*\d s\)")
        importing = terminals[b"importing -"]
        importing.process.stdin.close()
        importing.wait_for(re.escape(ERASE) + b"anneal import: standard input is empty")


unittest.main()
