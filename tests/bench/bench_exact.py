"""Look-ahead against the real CPU: the benchmark programs single-stepped, and a long run of random instructions."""

import json

from builds import CLANG, build
from harness import BUILD, run
from measure import print_table, progress
from programs import PROGRAMS

STEPS, INSTRUCTIONS = 150000, 500000


def main(arguments: list[str]) -> None:
    rows = []
    for name in arguments or ("duktape", "sqlite", "zstd", "lua"):
        program = PROGRAMS[name]()
        for compiler, flags in ((CLANG, []), ("gcc", ["-march=x86-64-v3"])):
            progress(f"stepping {name}, built by {compiler}")
            binary = build(program, flags, compiler).binary()
            totals = json.loads(run(BUILD / "tests/bpf/check-traces", STEPS, binary, *program.training[0]).stdout)
            rows.append([name, " ".join([compiler, "-O2", *flags]), totals["traces"], totals["branches"], totals["wrong"]])
    print_table(["Program", "Built with", "Traces", "Taken branches checked", "Wrong"], rows)
    run(BUILD / "tests/bpf/bpf.test_instructions", INSTRUCTIONS, 2)
    print(f"{INSTRUCTIONS:,} random instructions gave no wrong bit.")
