"""Every route with every role, and the OpenAPI description and the manual held against what the routes do.

The server lists each route of its table in the description, so a new route is walked here with no change."""

import functools
import gzip
import itertools
import json
import re
import unittest
from pathlib import Path
from urllib.parse import quote, urlencode

import jsonschema
from batches import batch
from fixtures import PROFILING, Build, ServerTest
from harness import SOURCE
from stack_batches import stack_batch, telemetry_batch
from stack_fixtures import frame

ROLES = ["sampler", "builder", "viewer", "owner", "admin"]
OWNED_ROLES = ["builder", "viewer", "owner"]
OPENAPI_SCHEMA = Path("/usr/share/openapi-specification/schemas/v3.0/schema.json")


def manual_routes() -> dict:
    """The roles that docs/http.md gives each route, and whether it is for the fleet."""
    rows = re.findall(r"^\| `([A-Z]+) (/\S*)` \| ([^|]*?)( \(fleet\))? \|", (SOURCE / "docs/http.md").read_text(), re.M)
    special = {"open": None, "all": set(ROLES)}
    return {(method, path): (special.get(roles, {*roles.split(", "), "admin"}), bool(fleet)) for method, path, roles, fleet in rows}


def with_nulls(schema):
    """OpenAPI's `nullable`, as JSON Schema says it."""
    if isinstance(schema, list):
        return list(map(with_nulls, schema))
    if not isinstance(schema, dict):
        return schema
    schema = {key: with_nulls(value) for key, value in schema.items()}
    return {"anyOf": [schema, {"type": "null"}]} if schema.get("nullable") is True else schema


class Team:
    """An owner with one of everything, all named after it."""

    def __init__(self, server, owner):
        self.tokens = {role: server.new_token(role, owner) for role in OWNED_ROLES}
        name, service, host, function, release = (f"{owner}_{what}" for what in ("name", "service", "host", "function", "release"))
        server.call("PUT", f"/v1/owners/{owner}", {"services": [service]})
        call = functools.partial(server.call, token=self.tokens["owner"])
        build = Build(*PROFILING, f"-Dday={function}")
        server.anneal("register", name, build.path, "--release", release, env=server.env | {"ANNEAL_TOKEN": self.tokens["owner"]})
        server.call("POST", "/v1/heartbeats", {"sampler": owner, "host": host, "services": [service], "interval": 3600})
        job = call("POST", "/v1/jobs", {"services": [service]})["id"]
        where = {"service": service, "host": host, "labels": {f"{owner}_key": f"{owner}_value"}}
        server.send(batch(build.running({function: 1000}), **where), telemetry_batch({"load": 1}, host=host))
        server.send(stack_batch({"cpu": {(frame(build, function), f"{owner}_script"): 1}}, jobs=[job], **where))
        digest = server.request("POST", f"/v1/profiles/{name}/fresh").headers["ETag"].strip('"')
        call("PUT", f"/v1/binaries/{name}/pin", {"version": digest})
        exclusion = call("POST", f"/v1/binaries/{name}/exclusions", {"host": "none", "note": f"{owner}_note"})["id"]

        self.name, self.job, self.address = name, job, hex(build.symbols[function][0])
        self.secrets = [name, service, host, function, release, build.id, digest, f"{owner}_script", f"{owner}_note"]
        # What to try for a parameter or a member of each name.
        self.values = {"name": [name], "owner": [owner], "subject": [name], "id": [build.id, job, exclusion], "job": [job]}
        self.values |= {"build_id": [build.id], "release": [release], "service": [service], "services": [[service]], "host": [host]}
        self.values |= {"select": [f"service={service}"], "base": [f"service={service}"]}
        self.values |= {key: [digest] for key in ("digest", "from", "to", "version", "profile")}


class Routes(ServerTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.description = cls.server.call("GET", "/v1/openapi.json", token="")
        paths = cls.description["paths"]
        cls.operations = {(method.upper(), path): operation for path in paths for method, operation in paths[path].items()}
        cls.alice, cls.bob = Team(cls.server, "alice"), Team(cls.server, "bob")

    def parameters(self, operation, place) -> list:
        return [parameter["name"] for parameter in operation.get("parameters", []) if parameter["in"] == place]

    def requests(self, method, pattern, *teams):
        """Paths and bodies that put the teams' values wherever the route takes one, in every mixture."""
        operation = self.operations[method, pattern]
        values = lambda key: [value for team in teams for value in team.values.get(key, [])]
        keys = self.parameters(operation, "path")
        terms = [(key, value) for key in self.parameters(operation, "query") for value in values(key)]
        queries = [(), *itertools.combinations(terms, 1), *(pair for pair in itertools.combinations(terms, 2) if pair[0][0] != pair[1][0])]
        content = operation.get("requestBody", {}).get("content", {})
        members = content.get("application/json", {}).get("schema", {}).get("properties", {})
        bodies = [None] + [{key: value} for key in members for value in values(key)] + [teams[0].address] * ("text/plain" in content)
        for parts in itertools.product(*(values(key) or ["x"] for key in keys)):
            path = pattern.format(**{key: quote(str(part)) for key, part in zip(keys, parts)})
            for query, body in itertools.product(queries, bodies):
                yield f"{path}?{urlencode(query)}" if query else path, body

    def secrets_told(self, token, routes, *teams) -> dict:
        """Those of Alice's that a reply holds and its request did not, each with a request that got it."""
        told = {}
        for method, pattern in routes:
            for path, body in self.requests(method, pattern, *teams):
                response = self.server.request(method, path, body, token=token)
                self.assertLess(response.status, 500, (method, path, response.data))
                data = gzip.decompress(response.data) if response.data.startswith(b"\x1f\x8b") else response.data
                reply = str(response.headers).encode() + data
                asked = f"{method} {path} {body}"
                told |= {secret: asked for secret in self.alice.secrets if secret.encode() in reply and secret not in asked}
        return told

    def test_the_description_is_valid_and_has_just_the_routes(self):
        jsonschema.validate(self.description, json.loads(OPENAPI_SCHEMA.read_text()))
        self.assertGreater(len(self.operations), 35)
        self.assertEqual([route for route, operation in self.operations.items() if "summary" not in operation], [], "not in api/openapi/")
        self.assertEqual([route for route, operation in self.operations.items() if "x-max-body-bytes" not in operation], [], "no such route")

    def test_the_manual_has_just_the_routes_and_their_roles(self):
        served = {route: (set(operation.get("x-roles", ())) or None, operation.get("x-fleet", False)) for route, operation in self.operations.items()}
        manual = manual_routes()
        self.assertEqual({route: (served.get(route), manual.get(route)) for route in served | manual if served.get(route) != manual.get(route)}, {})

    def test_every_route_with_every_role(self):
        revoked = self.server.call("POST", "/v1/tokens", {"role": "admin"})
        self.server.call("DELETE", f"/v1/tokens/{revoked['id']}")
        callers = [(role, True, self.server.new_token(role)) for role in ROLES] + [(role, False, self.bob.tokens[role]) for role in OWNED_ROLES]
        for (method, pattern), operation in self.operations.items():
            path, roles = re.sub(r"{\w+}", "x", pattern), operation.get("x-roles")
            with self.subTest(route=f"{method} {pattern}"):
                for token in ("", "wrong", revoked["token"]) if roles else ():
                    self.assertEqual(self.server.request(method, path, token=token).status, 401)
                for role, sees_fleet, token in callers if roles else ():
                    response = self.server.request(method, path, token=token)
                    if role not in roles or operation["x-fleet"] and not sees_fleet:
                        self.assertEqual(response.status, 403, role)
                    else:
                        # Without the fleet, a route may still want one of the owner's services.
                        self.assertIn(response.status, (200, 400, 404, 409, 422) + (403,) * (not sees_fleet), role)
                        self.assertNotIn(b"may not do this", response.data)

    def test_a_sampler_only_uploads_and_a_reader_changes_nothing(self):
        def routes_of(role):
            return {route for route, operation in self.operations.items() if role in operation.get("x-roles", ()) and "session" not in route[1]}

        self.assertEqual({path for method, path in routes_of("sampler") if method == "GET"}, {"/v1/whoami"})
        self.assertEqual({path for method, path in routes_of("viewer") if method != "GET"}, {"/v1/symbolize"})
        self.assertEqual([route for route in routes_of("builder") if route[0] in ("PUT", "DELETE") or "buildid" in route[1]], [])

    def test_no_route_shows_or_changes_what_is_anothers(self):
        def state():
            status = self.server.call("GET", f"/v1/binaries/{self.alice.name}")
            audit = self.server.call("GET", "/v1/audit", token=self.alice.tokens["owner"])
            return status["builds"], status["exclusions"], status["served"]["is_pinned"], audit, self.server.call("GET", f"/v1/jobs/{self.alice.job}")

        reading = [route for route in self.operations if route[0] == "GET"]
        self.assertCountEqual(self.secrets_told(self.alice.tokens["owner"], reading, self.alice), self.alice.secrets)
        before, carol = state(), Team(self.server, "carol")
        self.server.call("PUT", "/v1/owners/carol", {"trusted": True})
        # Deleting comes last, so that the attacker's own name is whole for the other routes.
        routes = sorted(self.operations, key=lambda route: route[0] == "DELETE")
        for who, token in [("nobody", ""), *carol.tokens.items()]:
            with self.subTest(who=who):
                allowed = [route for route in routes if who in self.operations[route].get("x-roles", ["nobody"])]
                self.assertEqual(self.secrets_told(token, allowed, self.alice, carol), {})
        self.assertEqual(state(), before)

    def test_replies_are_as_described(self):
        dave, answered = Team(self.server, "dave"), set()
        components = with_nulls(self.description["components"])
        for route in sorted(self.operations, key=lambda route: route[0] == "DELETE"):
            # The numbers of Dave's things are also those of others' tokens.
            for path, body in self.requests(*route, dave) if route != ("DELETE", "/v1/tokens/{id}") else ():
                response = self.server.request(route[0], path, body)
                reply = self.operations[route]["responses"].get(str(response.status), components["responses"]["Error"])
                media_type = response.headers.get_content_type()
                with self.subTest(request=f"{route[0]} {path}"):
                    self.assertIn(media_type, reply.get("content", [media_type]))
                    if schema := media_type == "application/json" and reply["content"][media_type].get("schema"):
                        jsonschema.Draft4Validator(with_nulls(schema) | {"components": components}).validate(json.loads(response.data))
                answered |= {route} if response.status == 200 else set()
        self.assertGreater(len(answered), 25)

    def test_query_parameters_and_limits_are_as_described(self):
        listed = 0
        for (method, pattern), operation in self.operations.items():
            path = re.sub(r"{\w+}", "x", pattern)
            with self.subTest(route=f"{method} {pattern}"):
                if known := re.search(rb'at most one each of ([^"]*)', self.server.request(method, f"{path}?stray=1").data):
                    self.assertCountEqual(re.findall(r"\w+", known[1].decode()), self.parameters(operation, "query"))
                    listed += 1
                too_much = {"Content-Length": str(operation["x-max-body-bytes"] + 1), "Expect": "100-continue"}
                self.assertEqual(self.server.request(method, path, headers=too_much).status, 413)
        self.assertGreater(listed, 5)


unittest.main()
