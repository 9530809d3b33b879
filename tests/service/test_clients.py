"""Batches, registration, status and pulls, with good input and bad."""

import hashlib
import json
import os
import unittest
from concurrent.futures import ThreadPoolExecutor

from batches import Binary, batch, compress, encode_counts
from fixtures import PROGRAM, Build, ServerTest, shares
from harness import run
from server import wait_until

DOWN = "http://127.0.0.1:0"


class Clients(ServerTest):
    def symbolize(self, build, **options):
        address = hex(build.symbols["day"][0])
        return self.server.request("POST", f"/v1/symbolize?build_id={build.id}", address, **options)

    # Batches

    def test_a_batch_counts_once(self):
        build, id = self.registered(), os.urandom(16)
        same = build.batch({"day": 100}, id=id)
        with ThreadPoolExecutor(8) as pool:
            replies = list(pool.map(lambda _: self.server.call("POST", "/v1/batches", same), range(8)))
        self.assertEqual([reply["duplicate"] for reply in replies].count(False), 1)
        self.server.send(build.batch({"night": 7}, id=id))
        self.assertEqual(self.server.status(self.name)["profile"]["used"], 100)
        self.assertEqual(shares(self.pull()), {"day": 1})

    def test_bad_batches_are_refused_with_a_remedy(self):
        good, before = Build().batch({"day": 100}), self.server.status()["taken"]
        impossible = batch(Binary("ab" * 20, 1, encode_counts({(16, 32): 1 << 60}, {})))
        for body, status in [
            (b"", 422), (good[:-5], 422), (good[:20] + bytes([good[20] ^ 1]) + good[21:], 422), (compress(b"\xff" * 9), 422),
            (bytes(17 << 20), 413), (iter([bytes(1 << 20)] * 17), 413), (compress(bytes(65 << 20)), 413), (impossible, 413),
        ]:  # fmt: skip
            response = self.server.request("POST", "/v1/batches", body)
            self.assertEqual(response.status, status, response.data)
            self.assertTrue(json.loads(response.data)["error"]["remedy"])
        connection = self.server.connect()
        headers = {"Authorization": f"Bearer {self.server.token}", "Content-Length": str(len(good) + 1)}
        connection.request("POST", "/v1/batches", good, headers)
        connection.close()
        self.assertEqual(self.server.status()["taken"], before)

    def test_status_accounts_for_every_sample(self):
        build, unknown = self.registered(), Build()
        reason = "\x1b[31m" + "é" * 2000
        ours = build.running({"day": 90, "elsewhere": 10}, trace_ends={"depth": 75, "system call": 25})
        self.server.send(batch(ours, unknown.running({"day": 10**6}), dropped={"in the kernel": 5, reason: 1}))
        self.server.send(build.batch({"night": 50}, source="hardware"))
        all = self.server.status()
        dropped = sum(line["count"] for line in all["dropped"])
        self.assertEqual(all["taken"], all["in_registered_builds"] + all["in_other_builds"] + dropped)
        overview = self.server.anneal("status").stdout
        self.assertRegex(overview, rf"1,000,000  {unknown.id}  /srv/program")
        self.assertIn("dropped: \\x1b[31m", overview)

        text = self.server.anneal("status", self.name).stdout
        for pattern in ["its builds: 150", r"140 +93\.3%  used", r"10 +6\.7%  not used", r"hardware +50 samples",
                        r"lookahead +100 samples", r"25 +25\.0%  system call", r"% ready: 140 traced", "keep sampling"]:  # fmt: skip
            self.assertRegex(text, pattern)

    def test_import(self):
        build, recording = self.registered(), self.directory / "samples"
        recording.write_bytes(build.batch({"day": 30}) + build.batch({"night": 10}))
        self.server.anneal("import", recording, "--service", "old", "--label", "from=tape")
        self.assertIn("40 had been imported", self.server.anneal("import", recording).stderr)
        self.assertEqual(shares(self.pull("--select", "service=old,from=tape")), {"day": 0.75, "night": 0.25})

    # Tokens

    def test_token_and_server_messages(self):
        self.assertRefused(self.refused("status", env=self.with_token("wrong")), "does not accept this token", "ANNEAL_TOKEN")
        self.assertRefused(self.refused("status", "--server", DOWN), "cannot reach the server", "anneal server")
        self.assertRefused(self.refused("status", "--server", "ftp://x"), "not a server's URL", status=2)
        (self.directory / "token").write_text(f"\ufeff {self.server.token}\r\n\r\n")
        self.server.anneal("status", "--token-file", self.directory / "token", env=self.with_token("wrong"))
        self.assertNotIn(self.server.token, self.server.sql("TABLE tokens") + self.server.log)

    # Registration

    def test_register_says_what_is_wrong_with_a_build(self):
        build = Build("clang-19", "-g", "-fpatchable-function-entry=1024")  # long enough to need discriminators
        (self.directory / "cut").write_bytes(build.path.read_bytes()[:2000])
        for arguments, phrase in [
            ([PROGRAM], "ELF"),
            ([self.directory / "cut"], "cut"),
            ([self.directory / "absent"], "No such file"),
            ([build.copy("--strip-all"), "--debug", Build().copy("--only-keep-debug")], build.id),
            ([Build("clang-19").path], "compile with -g"),
            ([Build("clang-19", "-gline-tables-only").path], "add -fdebug-info-for-profiling"),
        ]:
            with self.subTest(phrase=phrase):
                self.assertRefused(self.refused("register", self.name, *arguments), phrase)
        self.assertIn("add -fdebug-info-for-profiling", self.server.anneal("register", self.name, build.path).stderr)
        self.assertRefused(self.refused("register", "a/../b", build.path), "cannot be a name", status=2)
        self.assertRefused(self.refused("status", self.name[:-1]), f"did you mean '{self.name}'")

    def test_the_server_checks_uploads_itself(self):
        build = Build()
        for content, phrase in [(b"text", b"ELF"), (Build().path.read_bytes(), b"is of build"), (build.path.read_bytes()[:3000], b"")]:
            file = self.server.call("POST", "/v1/uploads", content) | {"name": "../../escape", "role": "binary"}
            response = self.server.request("PUT", f"/v1/binaries/{self.name}/builds/{build.id}", {"files": [file]})
            self.assertEqual(response.status, 422, response.data)
            self.assertIn(phrase, response.data)
        self.assertEqual(self.server.status(self.name)["builds"], [])
        self.assertEqual([folder for folder, _, names in os.walk(self.server.data) if "escape" in names], [])
        wait_until(lambda: not os.listdir(self.server.data / "blobs/scratch"), "the scratch files to be removed")

    def test_the_server_opens_no_path_that_an_upload_names(self):
        build, alt = Build("gcc", "-g"), self.directory / "alt"
        run("dwz", "-m", alt, build.path, Build("gcc", "-g").path)
        file = self.server.call("POST", "/v1/uploads", build.path.read_bytes()) | {"name": "program", "role": "binary"}
        reply = self.server.call("PUT", f"/v1/binaries/{self.name}/builds/{build.id}", {"files": [file]})
        self.assertIn("alt file", reply["advice"][0]["cause"])
        self.assertIn("x86_64/gcc", self.server.anneal("register", self.name, build.path).stdout)

    def test_samples_wait_for_debug_info_and_richer_files_win(self):
        build = Build()
        self.server.send(build.batch({"day": 100}))
        self.server.anneal("register", self.name, "--build-id", build.id)
        self.assertRefused(self.refused("pull", self.name, "-o", "-"), "no debug info", "anneal register")
        self.assertRefused(self.refused("register", self.name, build.copy("--strip-debug")), "no line tables")
        self.assertRegex(self.server.anneal("status", self.name).stdout, r"100\.0%  not used: in builds with no usable")

        self.server.anneal("register", self.name, build.copy("--strip-all"), "--debug", build.copy("--only-keep-debug"))
        profile = self.pull()
        self.assertEqual(shares(profile), {"day": 1})
        poorer = self.server.anneal("register", self.name, build.copy("--strip-debug"), "--json")
        self.assertFalse(json.loads(poorer.stdout)[0]["files_stored"])
        self.assertEqual(self.pull("--fresh"), profile)

    def test_a_directory_pairs_binaries_with_debug_files(self):
        builds = [Build(), Build(), Build("clang-19")]
        (self.directory / "debug").mkdir()
        (self.directory / "notes.txt").write_text("not a program")
        for number, build in enumerate(builds):
            build.copy("--strip-all").rename(self.directory / f"tool{number}")
            build.copy("--only-keep-debug").rename(self.directory / f"debug/{9 - number}.debug")
        result = self.refused("register", "tools", self.directory)
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, r"(?s)\[3/3\].*1 of 3 builds")
        for number in range(2):
            self.assertIn(f"tools.tool{number} {builds[number].id} x86_64/llvm", result.stdout)

    def test_a_binary_with_no_build_id_is_known_by_its_content(self):
        path = Build().copy("--remove-section", ".note.gnu.build-id")
        result = self.server.anneal("register", self.name, path)
        self.assertIn("--build-id", result.stderr)
        self.assertIn("x86_64/llvm", result.stdout)

    def test_symbolize_agrees_with_llvm_and_survives_a_lost_index(self):
        build = self.registered()
        start, size = build.symbols["day"]
        addresses = "".join(f"{address:#x}\n" for address in range(start, start + size)) * 40
        expected = run("llvm-symbolizer-19", f"--obj={build.path}", input=addresses).stdout
        self.assertEqual(self.server.anneal("symbolize", "--build-id", build.id, input=addresses).stdout, expected)
        self.server.stop()
        for index in self.server.data.glob("blobs/debug/*/*/index*"):
            index.write_bytes(b"damaged")
        self.server.start()
        self.assertEqual(self.server.request("POST", f"/v1/symbolize?build_id={build.id}", addresses).data.decode(), expected)
        self.assertRefused(self.refused("symbolize", "--build-id", "ab" * 20, input="0x1\n"), "no debug info")

    # Pulls

    def pull_to(self, path, *options, **run_options):
        return self.server.anneal("pull", self.name, "-o", path, *options, **run_options)

    def test_plain_curl(self):
        self.server.send(self.registered().batch({"day": 100}))
        url = f"{self.server.url}/v1/profiles/{self.name}"
        curl = ["curl", "-fsS", "--noproxy", "*", "--oauth2-bearer", self.server.token, "-w", "%{http_code}", "-o", "profile"]
        tags = ["--etag-save", "tag", "--etag-compare", "tag"]
        (self.directory / "tag").touch()
        self.assertEqual([run(*curl, *tags, f"{url}/latest", cwd=self.directory).stdout for _ in range(2)], ["200", "304"])
        content = (self.directory / "profile").read_bytes()
        digest = hashlib.sha256(content).hexdigest()
        self.assertEqual((self.directory / "tag").read_text().strip(), f'"{digest}"')
        self.assertEqual(self.server.request("GET", f"/v1/profiles/{self.name}/{digest}").data, content)
        self.assertEqual(self.server.request("GET", f"/v1/profiles/{self.name}/latest?fromat=go").status, 400)

        next(self.server.data.glob(f"blobs/profiles/*/{digest}")).write_bytes(content[:-1])
        self.assertEqual(self.server.request("GET", f"/v1/profiles/{self.name}/latest").data, content)

    def test_an_unchanged_file_is_untouched(self):
        build, path = self.registered(), self.directory / "profile"
        self.server.send(build.batch({"day": 100}))
        self.pull_to(path)
        os.utime(path, (1, 1))
        self.pull_to(path)
        self.pull_to(path, "--fresh")
        self.assertEqual(path.stat().st_mtime, 1)
        self.server.send(build.batch({"night": 100}))
        self.pull_to(path, "--fresh")
        self.assertGreater(path.stat().st_mtime, 1)
        self.assertEqual(os.listdir(self.directory), ["profile"])

    def test_allow_missing(self):
        path = self.directory / "profile"
        self.assertRefused(self.pull_to(path, check=False), "nothing is registered")
        self.assertIn("building with no profile", self.pull_to(path, "--allow-missing").stderr)
        run("clang-19", "-O2", "-Werror", f"-fprofile-sample-use={path}", "-c", PROGRAM, "-o", self.directory / "program.o")
        self.assertRefused(self.pull_to(path, "--allow-missing", env=self.with_token("wrong"), check=False), "token")

        self.server.send(self.registered().batch({"day": 100}))
        self.pull_to(path, "--allow-missing")
        self.server.stop()
        self.addCleanup(self.server.start)
        self.assertIn("the last good profile", self.pull_to(self.directory / "clean", "--allow-missing").stderr)
        self.assertEqual((self.directory / "clean").read_bytes(), path.read_bytes())

    def test_lock(self):
        build, path, lock = self.registered(), self.directory / "profile", self.directory / "anneal.lock"
        self.pull_to(path, "--lock", lock, "--allow-missing")
        self.assertFalse(lock.exists())
        self.server.send(build.batch({"day": 100}))
        formats = ["llvm", "llvm-text", "bolt", "symbol-order"]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda name: self.pull_to(self.directory / name, "--format", name, "--lock", lock), formats))
        entries = {f"{self.name} {name} {hashlib.sha256((self.directory / name).read_bytes()).hexdigest()}" for name in formats}
        self.assertEqual(set(lock.read_text().splitlines()[1:]), entries)

        self.server.send(build.batch({"night": 100}))
        self.pull("--fresh")
        lock.write_text("\ufeff" + lock.read_text().replace(" ", "\t ").replace("\n", " \r\n\r\n"))
        self.assertRefused(self.pull_to(path, "--lock", lock, "--allow-missing", "--server", DOWN, check=False), "locked")
        self.pull_to(path, "--lock", lock)
        self.assertEqual(path.read_bytes(), (self.directory / "llvm").read_bytes())
        self.pull_to(path, "--lock", lock, "--server", DOWN)
        self.assertRefused(self.pull_to(path, "--lock", lock, "--fresh", check=False), "--update-lock")
        lock.write_text(lock.read_text().replace("\n\n", " # kept\n") * 2)  # as a careless merge leaves it
        self.pull_to(path, "--lock", lock, "--update-lock")
        self.pull_to(path, "--lock", lock)
        self.assertEqual(lock.read_text().count(hashlib.sha256(path.read_bytes()).hexdigest() + "  # kept"), 2)
        self.assertNotEqual(path.read_bytes(), (self.directory / "llvm").read_bytes())
        lock.write_text("<<<<<<< HEAD\n")
        self.assertRefused(self.pull_to(path, "--lock", lock, check=False), "line 1")


unittest.main()
