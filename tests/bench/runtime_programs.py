"""A real program for each runtime. Each function prepares its input, and returns a command that does some seconds of work."""

from collections.abc import Callable
from pathlib import Path

from downloads import conda_prefix, debian_package, javac_arguments
from harness import run


def pylint(directory: Path) -> list[object]:
    """Debian's pylint checks a package of the standard library."""
    return ["env", f"PYLINTHOME={directory}", "/usr/bin/pylint", "--persistent=n", "/usr/lib/python3.11/email"]


def gofmt(directory: Path) -> list[object]:
    """Debian's stripped gofmt formats the Go compiler's source."""
    root = Path(run("go", "env", "GOROOT").stdout.strip())
    return ["env", "GOMAXPROCS=1", root / "bin/gofmt", "-l", (root / "src/cmd/compile/internal").resolve()]


def javac(directory: Path) -> list[object]:
    """Debian's javac compiles Apache BCEL again and again in one JVM, as a build server would."""
    loop = Path(__file__).with_name("CompileLoop.java")
    return ["/usr/lib/jvm/java-17-openjdk-amd64/bin/java", loop, *javac_arguments(directory / "classes")]


def tsc(directory: Path) -> list[object]:
    """Debian's TypeScript compiler checks npm's source, on conda-forge's Node.js 22."""
    node, compiler = conda_prefix("nodejs=22"), debian_package("node-typescript") / "usr/share/nodejs/typescript/lib/tsc.js"
    sources = sorted((node / "lib/node_modules/npm/lib").rglob("*.js"))
    return [node / "bin/node", compiler, "--allowJs", "--checkJs", "--target", "es2022", "--outDir", directory / "js", *sources]


PROGRAMS: dict[str, Callable[[Path], list[object]]] = {
    "Python": pylint,
    "Java": javac,
    "Node.js": tsc,
    "Go": gofmt,
}
