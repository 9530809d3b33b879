"""A real program for each runtime. Each function prepares its input, and returns a command that does some seconds of work."""

from collections.abc import Callable
from pathlib import Path

from harness import run


def pylint(directory: Path) -> list[object]:
    """Debian's pylint checks a package of the standard library."""
    return ["env", f"PYLINTHOME={directory}", "/usr/bin/pylint", "--persistent=n", "/usr/lib/python3.11/email"]


def gofmt(directory: Path) -> list[object]:
    """Debian's stripped gofmt formats the Go compiler's source."""
    root = Path(run("go", "env", "GOROOT").stdout.strip())
    return ["env", "GOMAXPROCS=1", root / "bin/gofmt", "-l", (root / "src/cmd/compile/internal").resolve()]


PROGRAMS: dict[str, Callable[[Path], list[object]]] = {
    "Python": pylint,
    "Go": gofmt,
}
