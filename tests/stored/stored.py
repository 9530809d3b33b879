"""What the maker and the test of the stored samples share."""

import json
from pathlib import Path

from server import Server

SAMPLES = Path(__file__).resolve().parent / "samples"
NAME, SERVICE = "search", "search"
# The samples grow older than any default.
KEEP = [word for tier in ("batches", "minutes", "host-hours", "hours", "days") for word in (f"--keep-{tier}", "36500d")]


def facts_of(server: Server) -> dict[str, object]:
    """What users put into an installation, as its commands show it."""

    def report(*command: str) -> dict:
        return json.loads(server.anneal(*command, "--json").stdout)

    def only(keys: str, rows: list[dict]) -> list[dict]:
        return [{key: row[key] for key in keys.split()} for row in rows]

    status, (line,) = server.status(NAME), report("versions", NAME)["lines"]
    (comparison,) = report("gains", NAME)["comparisons"]
    stacks = server.anneal("stacks", "--service", SERVICE, "--since", "2020-01-01", "--format", "folded").stdout
    return {
        "taken": server.status()["taken"],
        "builds": only("build_id release revision profile", status["builds"]),
        "exclusions": only("host", status["exclusions"]),
        "samples used": status["profile"]["used"],
        "versions": only("digest samples", line["versions"]),
        "served": server.anneal("pull", NAME, "--format", "llvm-text", "-o", "-").stdout.splitlines(),
        "stacks": sorted(stacks.splitlines()),
        "gain": [comparison["kind"], round(comparison["gain"], 6)],
        "tokens": only("role owner label", [token for token in report("token", "list")["tokens"] if token["role"] != "admin"]),
        "audit": only("action subject", report("audit", NAME)["entries"]),
    }
