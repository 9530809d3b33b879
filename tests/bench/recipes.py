"""The ways of building a program with clang that the gain benchmarks compare."""

from dataclasses import replace
from pathlib import Path

from builds import FOR_PROFILING, SAMPLES, TRAINING_HZ, Build, build, convert, digest, instrumented_profile, record
from downloads import cached
from harness import CACHE, run
from programs import Program

# The flags that docs/toolchains.md recommends. clang weighs the benefit of inlining only for instrumented profiles,
# unless it is told to.
WITH_PROBES = [*FOR_PROFILING, "-fpseudo-probe-for-profiling"]
WITH_PROFILE = ["-mllvm", "-inline-enable-cost-benefit-analysis"]
WITH_PROFILE_AT_LINK = ["-Wl,-mllvm,-inline-enable-cost-benefit-analysis"]
BOLT = ["-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions", "-split-all-cold", "-update-debug-sections"]
SKIP_COMPUTED_GOTO = "-skip-funcs=luaV_execute.*"  # BOLT 19 cannot move the labels of one in a PIE


def with_thin_lto(program: Program) -> Program:
    """Every build of the result, the baselines too, uses ThinLTO. The cache spares each link order a new compilation."""
    link = ["-flto=thin", "-fuse-ld=lld-19", f"-Wl,--thinlto-cache-dir={CACHE}/thinlto"]
    return replace(program, flags=[*program.flags, "-flto=thin"], libraries=[*program.libraries, *link])


def plain(program: Program) -> Build:
    return build(program, FOR_PROFILING)


def instrumented(program: Program) -> Build:
    return build(program, [f"-fprofile-use={instrumented_profile(program)}"])


def profile_flags(program: Program, sampled: Path, branches: str = "lookahead", samples: int = SAMPLES, hz: int = TRAINING_HZ) -> list[str]:
    profile = convert(record(sampled, program.training, branches, samples, hz), sampled)
    return [*WITH_PROBES, f"-fprofile-sample-use={profile}", *WITH_PROFILE]


def next_release(program: Program, sampled: Path, branches: str = "lookahead", samples: int = SAMPLES) -> Build:
    at_link = WITH_PROFILE_AT_LINK if "-flto=thin" in program.flags else []
    return build(program, profile_flags(program, sampled, branches, samples), link_flags=at_link)


def from_samples(sampled: Build, branches: str = "lookahead", samples: int = SAMPLES) -> Build:
    """The next build, from samples of this one."""
    return next_release(sampled.program, sampled.binary(), branches, samples)


def first_release(program: Program) -> Build:
    return build(program, WITH_PROBES)


def with_bolt(built: Build, order: int) -> Path:
    """That very binary is sampled, and BOLT lays it out again."""
    binary = Build(built.program, built.objects, [*built.link, "-Wl,--emit-relocs"]).binary(order)
    profile = convert(record(binary, built.program.training, samples=SAMPLES // 2), binary, "bolt")

    def rewrite(directory: Path) -> None:
        run("llvm-bolt-19", binary, "--pa", "-p", profile, *BOLT, SKIP_COMPUTED_GOTO, "-o", directory / binary.name)

    return cached(f"bolted/{digest(binary, profile, BOLT)}", rewrite) / binary.name
