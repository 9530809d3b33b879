"""The gain from each format but GCC's: LLVM's variants, link order, BOLT, Rust and Go.

Arguments pick among llvm, layout, rust and go."""

import math
import os
from collections.abc import Callable
from pathlib import Path

from builds import FOR_PROFILING, SAMPLES, TRAINING_HZ, Build, build, convert, digest, gain, record, time_builds
from downloads import cached, conda_prefix
from harness import CACHE, run
from measure import cost_of, print_table, progress
from programs import WORKLOADS, Workload, corpus, duktape, llvm_libraries
from recipes import with_bolt

LINK_ORDERS, ROUNDS = 3, 5
LLVM_VARIANTS = {
    "llvm": [],
    "llvm, ThinLTO": ["-flto=thin", "-fuse-ld=lld-19"],
    "llvm, unique names": ["-funique-internal-linkage-names"],
    "llvm, flow-sensitive discriminators": ["-mllvm", "-enable-fs-discriminator"],
    "llvm, pseudo-probes": ["-fpseudo-probe-for-profiling"],
}

# A program's name, what to time it on, and its builds by label. The first build has no profile.
Contest = tuple[str, Workload, dict[str, list[Path]]]


def orders(one: Build) -> list[Path]:
    return [one.binary(order) for order in range(LINK_ORDERS)]


def made(name: str, command: list[object], **options: object) -> Path:
    """The cached output of a command that takes -o."""
    key = digest(*command)
    return (
        cached(f"binaries/{key}", lambda directory: run(*command[:2], "-o", directory / name, *command[2:], **options))
        / name
    )


def llvm() -> Contest:
    program = duktape()
    binaries = {"-O2": orders(build(program, FOR_PROFILING))}
    for label, flags in LLVM_VARIANTS.items():
        sampled = build(program, [*FOR_PROFILING, *flags]).binary()
        profile = convert(record(sampled, program.training), sampled)
        binaries[label] = orders(build(program, [*FOR_PROFILING, *flags, f"-fprofile-sample-use={profile}"]))
    return program.name, program.timed, binaries


def layout() -> Contest:
    program = llvm_libraries()
    lld = ["-fuse-ld=lld-19", "-Wl,--emit-relocs"]
    plain = build(program, link_flags=lld)
    order = convert(record(plain.binary(), program.training), plain.binary(), "symbol-order")
    ordered = build(program, link_flags=[*lld, f"-Wl,--symbol-ordering-file={order}"])
    binaries = {"-O2": orders(plain), "symbol-order": orders(ordered), "bolt": [with_bolt(plain, 0)]}
    return "LLVM's optimizer and code generator", program.timed, binaries


def rust() -> Contest:
    def compile_with(*flags: str) -> Path:
        command = ["/usr/bin/rustc", WORKLOADS / "concordance.rs", "-O", "-Ccodegen-units=1", "-Cdebuginfo=1"]
        return made(
            "concordance", [*command, "-Zdebug-info-for-profiling", *flags], env=os.environ | {"RUSTC_BOOTSTRAP": "1"}
        )

    plain = compile_with()
    profile = convert(record(plain, [[corpus("libzstd", "**/*.[ch]")]]), plain)
    binaries = {"-O": [plain], "llvm, Rust": [compile_with(f"-Zprofile-sample-use={profile}")]}
    return "concordance", [[corpus("sqlite3", "test/*.test")]] * 3, binaries


def go() -> Contest:
    """Go's own compiler, which compiles one package to train and another to be timed."""
    tool = conda_prefix("go-nocgo=1.24") / "bin/go"
    environment = os.environ | {"GOCACHE": str(CACHE / "go-build"), "CGO_ENABLED": "0", "GOTOOLCHAIN": "local"}

    def listed(template: str, *arguments: str) -> str:
        return run(tool, "list", "-f", template, *arguments, env=environment).stdout

    def compiling(package: str, *options: object) -> list[object]:
        imports = listed("{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}", "-export", "-deps", package)
        work = cached(f"corpora/go-{digest(imports)}", lambda directory: (directory / "imports").write_text(imports))
        files = listed('{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\\n"}}{{end}}', package).split()
        return ["-std", "-p", package, "-importcfg", work / "imports", "-o", work / "object", *options, *files]

    def compile_with(profile: object) -> list[Path]:
        command = [tool, "build", f"-pgo={profile}"]
        links = [f"-ldflags=-s -w -randlayout={order}" for order in range(LINK_ORDERS)]
        return [made("compile", [*command, link, "cmd/compile"], env=environment) for link in links]

    def profile_itself(directory: Path) -> None:
        """For as much CPU time as ours is sampled in."""
        runs = math.ceil(SAMPLES / TRAINING_HZ / cost_of(plain[0], *compiling("go/types")).cpu)
        for number in range(runs):
            run(plain[0], *compiling("go/types", "-cpuprofile", directory / f"{number}.part"))
        run(tool, "tool", "pprof", "-proto", "-output", directory / "profile", *directory.glob("*.part"), env=environment)

    plain = compile_with("off")
    ours = convert(record(plain[0], [compiling("go/types")]), plain[0], "go")
    own = cached(f"profiles/go-{digest(plain[0])}", profile_itself) / "profile"
    binaries = {"off": plain, "go, stripped": compile_with(ours), "Go's own CPU profile": compile_with(own)}
    return "Go's compiler", [compiling(package) for package in ("database/sql", "encoding/gob", "encoding/xml")], binaries


CONTESTS: dict[str, Callable[[], Contest]] = {contest.__name__: contest for contest in (llvm, layout, rust, go)}


def main(arguments: list[str]) -> None:
    rows = []
    for name in arguments or CONTESTS:
        progress(name)
        program, workload, binaries = CONTESTS[name]()
        (_, base), *others = time_builds(workload, binaries, ROUNDS).items()
        rows += [[label, program, f"{gain(base, timings):+.1%}"] for label, timings in others]
    print_table(["Profile", "Program", "Gain"], rows)
