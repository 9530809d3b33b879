"""How closely look-ahead's counts match callgrind's exact ones, and why traces end."""

from batch_file import Recording
from builds import FOR_PROFILING, build, record
from measure import print_table, progress
from overlap import exact_counts, overlap, sampled_counts
from programs import PROGRAMS, TUNED_ON


def main(arguments: list[str]) -> None:
    rows = []
    for name in arguments or PROGRAMS:
        progress(f"counting and sampling {name}")
        program = PROGRAMS[name]()
        binary = build(program, FOR_PROFILING).binary()
        batches = record(binary, program.training)
        ends = Recording(batches).trace_ends()
        share = overlap(exact_counts(binary, program.training), sampled_counts(batches, binary))
        reasons = ", ".join(f"{reason} {count / ends.total():.0%}" for reason, count in ends.most_common(2))
        rows.append([name if name in TUNED_ON else f"{name} (not tuned on)", f"{share:.1%}", ends.total(), reasons])
    print_table(["Program", "Overlap", "Traces", "How they end"], rows)
