"""How many stacks of real Python, Java, Node.js and Go programs are complete and named, and what sampling them costs.

Arguments: the seconds to run for, and then which runtimes. Python alone is also followed by py-spy."""

import functools
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from bench_footprint import HZ, Usage, interruption_costs, profiling, program_seconds
from downloads import conda_prefix
from harness import ANNEAL, SOURCE, run
from measure import print_table, progress
from runtime_programs import PROGRAMS

sys.path.append(str(SOURCE / "tests/sampler"))
from sampling import OwnCgroup  # noqa: E402
from stack_file import COMPLETE, Native, Source, Stack, read_batches, stacks_of, total  # noqa: E402

SAMPLER, WARM_UP_S, SPY_S = "anneal-sampler", 5, 4
UNNAMED = {"[python]", "[java]", "[javascript]", "[jit]", "[unknown]"}
ENDS = ["complete", "table not loaded yet", "no unwind rule", "not readable", "too deep"]


@functools.cache
def is_go(path: str) -> bool:
    return ".gopclntab" in run("readelf", "-SW", path, check=False).stdout


def nameless_go_frames(stacks: list[Stack]) -> set[Native]:
    """Go's frames are named from the stripped binary itself. Other native frames need debug info, and count as named."""
    frames = {frame for stack in stacks for frame in stack.frames if isinstance(frame, Native) and is_go(frame.path)}
    nameless: set[Native] = set()
    for path in {frame.path for frame in frames}:
        own = [frame for frame in frames if frame.path == path]
        answers = run(ANNEAL, "symbolize", "--binary", path, input="".join(f"{f.address:#x}\n" for f in own)).stdout
        nameless.update(frame for frame, answer in zip(own, answers.split("\n\n")) if answer.startswith("??"))
    return nameless


def judge(runtime: str, stacks: list[Stack]) -> list[object]:
    nameless = nameless_go_frames(stacks) | UNNAMED
    verdicts: Counter[str] = Counter()
    for stack in stacks:
        is_named = not any(getattr(frame, "function", frame) in nameless for frame in stack.frames)
        verdicts[ENDS[stack.end] if is_named or stack.end != COMPLETE else "a frame with no name"] += stack.samples
    samples, good = total(stacks), verdicts.pop("complete", 0)
    is_own = lambda frame: isinstance(frame, Source) or (isinstance(frame, Native) and is_go(frame.path))
    return [
        runtime, PROGRAMS[runtime].__name__, samples, f"{good / samples:.1%}",
        f"{total(stack for stack in stacks if any(map(is_own, stack.frames))) / samples:.1%}",
        round(sum(len(stack.frames) * stack.samples for stack in stacks) / samples),
        ", ".join(f"{count / samples:.1%} {reason}" for reason, count in verdicts.most_common()),
    ]


def start_programs(runtimes: list[str], directory: Path, cgroup: OwnCgroup, stack: ExitStack) -> None:
    """Each starts again when it is done, and they end with the cgroup."""
    for runtime, words in {runtime: PROGRAMS[runtime](directory) for runtime in runtimes}.items():
        command = cgroup.command("sh", "-c", 'while :; do "$@"; done', "-", *words, inside=f"{runtime}.service")
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        stack.callback(process.kill)


def sample(runtimes: list[str], seconds: int, output: Path, interrupt_s: float) -> list[object]:
    """Costs are shares of the CPU time that was sampled, so that an idle CPU flatters nothing."""
    with OwnCgroup() as cgroup, ExitStack() as stack:
        start_programs(runtimes, output.parent, cgroup, stack)
        with profiling(SAMPLER, cgroup, HZ, output, seconds) as pid:
            time.sleep(WARM_UP_S)
            before = Usage.of(pid)
            time.sleep(seconds)
            after = Usage.of(pid)
    busy_cpus = total(stacks_of(read_batches(output))) / HZ / (WARM_UP_S + seconds)
    shares = [(after.cpu_s - before.cpu_s) / seconds / busy_cpus, program_seconds(output) * HZ, interrupt_s * HZ]
    return [SAMPLER, ", ".join(runtimes), f"{busy_cpus:.1f}", *(f"{s:.2%}" for s in [*shares, sum(shares)]), f"{after.memory / 1e6:.0f} MB"]


def spy_on_python(directory: Path, option: str) -> list[object]:
    """py-spy's own process, as it follows some seconds of one run. The time for which it stops the program is left out."""
    spy = [conda_prefix("py-spy") / "bin/py-spy", "record", "-r", str(HZ), "-o", directory / "spy.svg", option]
    with ExitStack() as stack:
        pids: list[int] = []
        for words in PROGRAMS["Python"](directory), spy:
            process = stack.enter_context(subprocess.Popen([*words, *(f"--pid={pid}" for pid in pids)], stdout=subprocess.DEVNULL))
            stack.callback(process.kill)
            pids.append(process.pid)
            time.sleep(1)
        before = [Usage.of(pid) for pid in pids]
        time.sleep(SPY_S)
        after = [Usage.of(pid) for pid in pids]
    program_s, own_s = (end.cpu_s - start.cpu_s for start, end in zip(before, after))
    share = f"{own_s / program_s:.2%}"
    return [f"py-spy {option}", "Python", f"{program_s / SPY_S:.1f}", share, "", "", share, f"{after[1].memory / 1e6:.0f} MB"]


def main(arguments: list[str]) -> None:
    seconds, runtimes = int(arguments[0]) if arguments else 60, arguments[1:] or list(PROGRAMS)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        fast, output = directory / "fast", directory / "batches"
        progress("timing the timer's interrupt")
        interrupt_s = interruption_costs([SAMPLER], fast)[SAMPLER] - program_seconds(fast)
        progress(f"sampling for {WARM_UP_S + seconds} s")
        costs = [sample(runtimes, seconds, output, interrupt_s)]
        batches = read_batches(output)
        header = ["Runtime", "Program", "Samples", "Complete and named", "With its frames", "Mean depth", "The rest"]
        print_table(header, [judge(runtime, stacks_of(batches, service=runtime)) for runtime in runtimes])
        print(output.with_suffix(".log").read_text())
        if runtimes == ["Python"]:
            costs += [spy_on_python(directory, option) for option in ("--native", "--nonblocking")]
        print_table(["Tool", "Running", "Busy CPUs", "Own process", "BPF programs", "Timer interrupt", f"CPU at {HZ} Hz", "Memory"], costs)
