"""Tokens, the audit trail, and the rule that knowing a build-id grants nothing."""

import json
import unittest

from batches import build_id_of
from fixtures import Build
from harness import run
from server import wait_until
from stack_batches import Native
from stack_fixtures import StacksTest, frame
from upstream import Upstream


class Owners(StacksTest):
    @classmethod
    def setUpClass(cls):
        cls.private, cls.public = cls.enterClassContext(Upstream()), cls.enterClassContext(Upstream())
        cls.OPTIONS = ("--debuginfod", f"http://{cls.private.address}", "--debuginfod", f"http://{cls.public.address},public")
        super().setUpClass()
        cls.tokens = {owner: cls.server.new_token("owner", owner) for owner in ("default", "alice", "bob", "trusty")}
        cls.server.anneal("owner", "trusty", "--trusted")
        cls.server.anneal("owner", "bob", "--service", "test_*", "--service", "mail")

    def by(self, owner, *arguments):
        return self.refused(*arguments, env=self.with_token(self.tokens[owner]))

    def register(self, owner, *arguments):
        result = self.by(owner, "register", f"{self.name}-{owner}", *arguments)
        self.server.settle()
        return result

    def readers(self, build_id) -> set:
        """Who gets a build's debug file."""
        return {owner for owner, token in self.tokens.items() if self.server.request("GET", f"/buildid/{build_id}/debuginfo", token=token).status == 200}

    def counters(self, build) -> set:
        """Who gets its raw counts."""
        path = lambda owner: f"/v1/profiles/{self.name}-{owner}/latest?format=bolt&build_id={build.id}"
        return {owner for owner, token in self.tokens.items() if self.server.request("GET", path(owner), token=token).status == 200}

    def audit(self, *arguments, **options) -> list:
        return json.loads(self.server.anneal("audit", "--json", *arguments, **options).stdout)["entries"]

    # Builds

    def test_a_build_is_its_first_owners_until_an_admin_shares_it(self):
        build = Build()
        self.assertEqual(self.register("alice", build.path).returncode, 0)
        self.server.send(build.batch({"day": 100}))
        for owner in "bob", "trusty", "default":
            self.assertRefused(self.register(owner, build.path), "belongs to another owner", "an admin")
            self.assertRefused(self.register(owner, "--build-id", build.id), "by its id alone")
        self.assertEqual((self.readers(build.id), self.counters(build)), ({"alice"}, {"alice"}))

        self.server.anneal("register", f"{self.name}-bob", build.copy("--redefine-sym", "day=bobs_day"))
        self.assertEqual((self.readers(build.id), self.counters(build)), ({"alice", "bob"}, {"alice", "bob"}))
        self.assertEqual(self.server.request("GET", f"/buildid/{build.id}/executable", token=self.tokens["alice"]).data, build.path.read_bytes())

    def test_a_build_that_ran_first_goes_only_to_a_trusted_owner(self):
        build = Build()
        self.server.send(build.batch({"day": 100}))
        self.assertEqual(self.counters(build), {"default", "trusty"})
        self.assertRefused(self.register("bob", build.path), "seen before it was registered")
        self.assertEqual(self.register("trusty", build.path).returncode, 0)
        self.assertEqual(self.counters(build), {"trusty"})
        self.by("trusty", "unregister", f"{self.name}-trusty", "--all")
        self.assertEqual((self.readers(build.id), self.counters(build)), ({"trusty"}, {"trusty"}))

    def test_a_private_upstreams_files_go_only_to_a_trusted_holder(self):
        build, unseen = Build(), Build()
        self.private.answers |= {each.id: each.path.read_bytes() for each in (build, unseen)}
        self.assertEqual(self.readers(build.id), {"default", "trusty"})
        self.assertEqual(self.register("trusty", "--build-id", build.id).returncode, 0)
        self.assertEqual(self.readers(build.id), {"trusty"})

        self.register("bob", unseen.copy("--strip-debug"))
        self.assertEqual(len(self.server.status(f"{self.name}-bob")["builds"]), 1)
        self.assertEqual(self.readers(unseen.id), set())
        self.assertEqual(self.server.request("GET", f"/buildid/{unseen.id}/debuginfo").status, 200)

    def test_an_upload_cannot_name_anothers_file_as_its_alt_file(self):
        builds, alt = {owner: Build("gcc", "-g") for owner in self.tokens}, self.directory / "alt"
        run("dwz", "-m", alt, *(build.path for build in builds.values()))
        alt_id = build_id_of(alt)
        self.private.answers[alt_id] = alt.read_bytes()
        alt.unlink()
        for owner in "bob", "trusty", "default":
            self.register(owner, builds[owner].path)
        lacking = self.server.sql(f"SELECT name FROM debug_sets JOIN owners ON id = owner_id WHERE alt_id = '{alt_id}' AND lacks_alt")
        self.assertCountEqual(lacking.split(), ["bob", "default"])
        self.assertEqual(self.readers(alt_id), {"trusty"})

    def test_the_systems_libraries_have_names_for_all(self):
        public, mirrored, secret = Build(), Build(), Build()
        self.public.answers[public.id] = public.path.read_bytes()
        self.private.answers |= {build.id: build.path.read_bytes() for build in (public, mirrored, secret)}
        system = [Native(build.id, build.symbols[name][0], "/usr/lib/libc.so.6") for build, name in ((public, "main"), (mirrored, "day"))]
        self.send({(*system, frame(secret, "night")): 1})
        self.assertEqual(self.folded("--wait", 120), {"main;day;night": 1})
        self.server.settle()
        self.assertEqual(self.folded(env=self.with_token(self.tokens["bob"])), {f"main;day;program+{secret.symbols['night'][0]:#x}": 1})
        self.assertEqual((self.readers(public.id), self.readers(mirrored.id)), (set(self.tokens), {"default", "trusty"}))

    # Services and the fleet

    def test_stacks_jobs_and_totals_need_a_grant(self):
        self.send({("work",): 1})
        self.send({("other",): 1}, service="mall")
        self.server.call("POST", "/v1/heartbeats", {"sampler": "s", "host": "h", "services": [self.name], "interval": 600})
        self.assertEqual(self.by("bob", "stacks", "--service", self.name).stdout, "work 1\n")
        self.assertRefused(self.by("alice", "stacks", "--service", self.name), "not granted", "anneal owner alice --service")
        self.assertRefused(self.by("bob", "stacks"), "must name one of its services", "test_*, mail")
        self.assertNotIn("mall", self.by("bob", "stacks", "--service", "mail").stderr)
        self.assertRefused(self.by("bob", "hosts"), "whole fleet")
        self.assertRefused(self.by("bob", "profile", "--detach", "--all"), "must name one of its services")
        self.assertRefused(self.by("bob", "profile", "--detach", "--service", self.name, "--service", "mall"), "'mall'")
        self.assertEqual(self.by("bob", "profile", "--detach", "--service", self.name).returncode, 0)
        jobs = lambda owner: len(self.server.call("GET", "/v1/jobs", token=self.tokens[owner])["jobs"])
        self.assertEqual([jobs("alice"), jobs("bob"), jobs("default")], [0, 1, 1])
        self.server.send(Build().batch({"day": 100}))
        self.assertEqual(self.server.call("GET", "/v1/status", token=self.server.new_token("viewer", "new"))["taken"], 0)

    def test_a_grant_can_be_taken_back(self):
        token = self.token("viewer", "passing", ["*"])
        self.assertEqual(self.server.request("GET", "/v1/hosts", token=token).status, 200)
        self.assertRegex(self.server.anneal("owner", "passing", "--no-services").stdout, r"passing +0 +1 +no +none")
        self.assertEqual(self.server.request("GET", "/v1/hosts", token=token).status, 403)
        self.assertRefused(self.refused("owner", "pasing", "--trusted"), "did you mean 'passing'")

    # Tokens

    def test_a_tokens_life(self):
        file = self.directory / "token"
        made = json.loads(self.server.anneal("token", "create", "--role", "Builder", "--owner", "alice", "--label", "ci\x1b", "-o", file, "--json").stdout)
        self.assertEqual(file.stat().st_mode & 0o777, 0o600)
        self.server.anneal("status", "--token-file", file)
        listing = self.server.anneal("token", "list").stdout
        self.assertRegex(listing, rf"{made['id']} +builder +alice .* active +ci\\x1b")
        self.server.anneal("token", "revoke", made["id"])
        self.assertRefused(self.refused("status", "--token-file", file), "revoked")
        self.assertRegex(self.server.anneal("token", "list").stdout, rf"{made['id']} +builder .* revoked")
        self.assertEqual([entry["action"] for entry in self.audit(f"token {made['id']}")], ["revoke", "create"])
        self.assertNotIn(file.read_text().strip()[7:], listing + self.server.sql("TABLE tokens; TABLE audit") + self.server.log)

    def test_a_token_expires(self):
        made = json.loads(self.server.anneal("token", "create", "--role", "viewer", "--expires", "90d", "--json").stdout)
        self.assertEqual(made["expires_at"] - made["created_at"], 90 * 86400)
        brief = self.server.anneal("token", "create", "--role", "viewer", "--expires", "2s").stdout.strip()
        self.server.call("GET", "/v1/whoami", token=made["token"])
        wait_until(lambda: self.server.request("GET", "/v1/whoami", token=brief).status == 401, "the token to expire")

    def test_mistakes_with_tokens(self):
        for arguments, phrase, status in [
            (["create", "--role", "veiwer"], "did you mean 'viewer'", 2),
            (["create", "--role", "sampler", "--owner", "alice"], "acts for all owners", 2),
            (["create", "--role", "owner", "--owner", "hosts"], "reserved", 2),
            (["create", "--role", "owner", "--expires", "0"], "at once", 2),
            (["revoke", self.server.token], "by its number", 2),
            (["revoke", "99999"], "no token 99999", 1),
            (["revoke", "1"], "last admin", 1),
            (["lsit"], "did you mean 'list'", 2),
        ]:
            with self.subTest(arguments=arguments):
                self.assertRefused(self.refused("token", *arguments), phrase, status=status)

    # The audit trail

    def test_changes_are_audited_for_their_owner(self):
        build, name = Build(), f"{self.name}-alice"
        self.register("alice", build.path, "--release", "4.2")
        self.server.send(build.batch({"day": 100}))
        digest = self.server.request("GET", f"/v1/profiles/{name}/latest").headers["ETag"].strip('"')
        self.server.anneal("pin", name, digest[:8])
        exclusion = self.server.call("POST", f"/v1/binaries/{name}/exclusions", {"host": "h"})["id"]
        for command, *options in ["unpin"], ["pin", "0" * 8], ["exclude", "--undo", exclusion], ["unregister", "--all"]:
            self.by("alice", command, name, *options)
        entries = self.audit(name, env=self.with_token(self.tokens["alice"]))[::-1]
        self.assertEqual([entry["action"] for entry in entries], ["claim", "register", "pin", "exclude", "unpin", "unexclude", "unregister"])
        self.assertEqual([entry["token"]["role"] for entry in entries[1:3]], ["owner", "admin"])
        self.assertEqual((entries[1]["details"]["release"], entries[2]["details"]), ("4.2", {"version": digest}))
        self.assertEqual(self.audit(name, env=self.with_token(self.tokens["bob"])), [])
        self.assertRegex(self.server.anneal("audit", name, "--since", "1h").stdout, rf"1 admin.token +alice +pin +{name} .*{digest}")

    def test_a_change_that_cannot_be_audited_is_not_made(self):
        self.server.sql("ALTER TABLE audit ADD CONSTRAINT broken CHECK (subject <> 'owner alice')")
        self.assertEqual(self.refused("owner", "alice", "--trusted").returncode, 1)
        self.assertEqual(self.server.sql("SELECT is_trusted FROM owners WHERE name = 'alice'"), "f")

    def test_a_long_trail_is_read_in_pages(self):
        self.server.sql("INSERT INTO audit (action, owner_id, subject, details) SELECT 'pin', 1, 'long', '{}' FROM generate_series(1, 2500)")
        counts = [len({entry["id"] for entry in self.audit("long", *options)}) for options in ([], ["--limit", 1200], ["--limit", 0])]
        self.assertEqual(counts, [100, 1200, 2500])


unittest.main()
