"""TLS, as each client and OpenSSL see it, and plain HTTP beyond loopback."""

import os
import shutil
import socket
import ssl
import unittest
import warnings
from http.client import HTTPSConnection
from urllib.parse import urlsplit

from fixtures import PROGRAM, RecipeTest, new_directory, recipe
from harness import ANNEAL, SAMPLER, SOURCE, run

KEYS = new_directory()


def certify(name, *options):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", KEYS / f"{name}.key"]
    run("openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", KEYS / f"{name}.pem", *options)
    return KEYS / f"{name}.pem"


AUTHORITY, STRANGER = certify("authority"), certify("stranger")
CERTIFICATE = certify("server", "-CA", AUTHORITY, "-CAkey", KEYS / "authority.key", "-addext", "subjectAltName=IP:127.0.0.1")


class Tls(RecipeTest):
    OPTIONS = ("--tls-cert", CERTIFICATE, "--tls-key", KEYS / "server.key")

    def test_the_command_verifies_the_server(self):
        self.assertTrue(self.server.url.startswith("https://"))
        self.server.anneal("status", "--ca-file", AUTHORITY)
        self.server.anneal("status", env=self.env | {"ANNEAL_CA_FILE": str(AUTHORITY)})
        another_name = ["--ca-file", AUTHORITY, "--server", self.server.url.replace("127.0.0.1", "localhost")]
        for options in [], ["--ca-file", STRANGER], another_name:
            self.assertRefused(self.refused("status", *options), "cannot trust the server", "--ca-file")
        for text in b"", AUTHORITY.read_bytes().replace(b"\n", b"\r"):
            (self.directory / "ca.pem").write_bytes(text)
            self.assertRefused(self.refused("status", "--ca-file", self.directory / "ca.pem"), "ca.pem holds no certificate")
        self.assertRefused(self.refused("pull", "x", "-o", self.directory / "x", "--allow-missing"), "cannot trust the server")
        self.assertRefused(self.refused("status", "--server", self.server.url.replace("https", "http")), "cannot reach the server")

    @unittest.skipIf(os.geteuid(), "the sampler needs root")
    def test_the_sampler_verifies_the_server(self):
        def sample(authority):
            work = ["sh", "-c", "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done"]
            options = ["--ca-file", authority, "--spool", self.directory, "--frequency", 999]
            return run(SAMPLER, *options, "--", *work, env=self.env, check=False)

        refused = sample(STRANGER)
        self.assertEqual((refused.returncode, "cannot trust the server" in refused.stderr), (1, True), refused.stderr)
        self.assertEqual(sample(AUTHORITY).returncode, 0)
        self.assertRegex(self.server.anneal("status", "--ca-file", AUTHORITY).stdout, "Samples taken: [1-9]")

    def test_a_cmake_build_verifies_the_server(self):
        (self.directory / "search.c").write_text(PROGRAM.read_text())
        (self.directory / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.22)\nproject(p C)\n{self.own(recipe('CMake'))}")
        self.shell("cmake", "-B", "out", "-G", "Ninja", "-DCMAKE_C_COMPILER=gcc", f"-DAnneal_DIR={SOURCE}/deploy/cmake")
        refused = run("cmake", "--build", "out", cwd=self.directory, env=self.env, check=False)
        self.assertEqual((refused.returncode, "cannot trust the server" in refused.stdout), (1, True), refused.stdout)
        self.env["ANNEAL_CA_FILE"] = str(AUTHORITY)
        self.shell("cmake", "--build", "out")
        self.assertIn(self.name, self.shell(ANNEAL, "status").stdout)

    def handshake(self, context, session=None):
        with context.wrap_socket(socket.create_connection(("127.0.0.1", urlsplit(self.server.url).port)), server_hostname="127.0.0.1", session=session) as tls:
            tls.sendall(b"GET /healthz HTTP/1.1\r\nHost: h\r\n\r\n")
            self.assertIn(b"200 OK", tls.recv(999))
            return tls.version(), tls.session_reused, tls.session

    def test_versions_and_resumption(self):
        context = ssl.create_default_context(cafile=AUTHORITY)
        self.assertEqual(self.handshake(context, self.handshake(context)[2])[:2], ("TLSv1.3", True))
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        self.assertEqual(self.handshake(context)[0], "TLSv1.2")
        context.set_ciphers("ALL:@SECLEVEL=0")
        with warnings.catch_warnings(action="ignore"):
            context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_1
        with self.assertRaisesRegex(OSError, "EOF|alert|reset"):
            self.handshake(context)

    def test_a_renewed_certificate_needs_no_restart(self):
        chain, key = (shutil.copy(KEYS / f"server.{ending}", self.directory) for ending in ("pem", "key"))
        renewed = certify("renewed", "-CA", AUTHORITY, "-CAkey", KEYS / "authority.key", "-addext", "subjectAltName=IP:127.0.0.1")
        replica = self.enterContext(self.server.replica("--tls-cert", chain, "--tls-key", key, "--request-timeout", "10m"))

        def connect():
            connection = HTTPSConnection(urlsplit(replica.url).netloc, context=ssl.create_default_context(cafile=AUTHORITY))
            self.addCleanup(connection.close)
            connection.connect()
            return connection

        def name_of(connection):
            connection.request("GET", "/healthz")
            self.assertIn(b"healthy", connection.getresponse().read())
            return connection.sock.getpeercert()["subject"][0][0][1]

        early = connect()
        shutil.copy(renewed, chain)
        self.assertEqual([name_of(connect()) for _ in range(2)], ["server"] * 2)
        self.assertEqual(replica.log.count("keeping the earlier certificate"), 1)
        os.replace(shutil.copy(KEYS / "renewed.key", self.directory), key)
        self.assertEqual((name_of(connect()), name_of(early)), ("renewed", "server"))

    def test_an_unusable_certificate_stops_the_start(self):
        for options, phrase in [(["--tls-key", KEYS / "stranger.key"], "do not match"), ([], "its own key"), (["--tls-key", KEYS / "absent"], "No such file")]:
            self.assertRefused(self.refused("server", "--data", self.directory / "data", "--tls-cert", CERTIFICATE, *options), phrase)
        self.assertFalse((self.directory / "data").exists())

    def test_plain_http_beyond_loopback_is_asked_for_on_both_sides(self):
        """In a network namespace that has nothing but its own loopback device, with one more address."""
        script = """ip link set lo up; ip address add 192.0.2.1 dev lo; mkfifo url
                    export ANNEAL_DATA=$PWD/data ANNEAL_LISTEN=192.0.2.1:7460 ANNEAL_SERVER=http://192.0.2.1:7460 no_proxy='*'
                    anneal server; echo $?
                    anneal server --allow-plain-http >url & read -r _ <url; ANNEAL_TOKEN=$(cat data/admin.token)
                    anneal status >&2; echo $?
                    anneal-sampler -- true; echo $?
                    anneal status --server 192.0.2.1:7460 >&2; echo $?
                    anneal status --allow-plain-http >&2; echo $?
                    ANNEAL_ALLOW_PLAIN_HTTP=1 anneal status >&2; echo $?
                    kill $!; wait"""
        if run("unshare", "--net", "true", check=False).returncode:
            self.skipTest("a network namespace needs root")
        result = self.shell("unshare", "--net", "sh", "-c", script)
        self.assertEqual(result.stdout.split(), ["2", "2", "2", "1", "0", "0"], result.stderr)
        self.assertEqual(result.stderr.count("unencrypted"), 3, result.stderr)
        self.assertIn("cannot reach the server at https://192.0.2.1", result.stderr)


unittest.main()
