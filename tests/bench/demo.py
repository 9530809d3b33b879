"""The whole loop on one real program: build, sample, pull the profile, rebuild, time both."""

import argparse
import os
import shlex
import signal
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))

from builds import CLANG, FOR_PROFILING, gain, script, time_builds, typical
from demo_pages import serve_pages
from harness import ANNEAL, SAMPLER, run
from measure import progress
from programs import duktape
from server import Server

STEPS = 6
SAMPLING_SECONDS, SAMPLING_HZ = 15, 3999
TIMING_ROUNDS = 25


def show_and_run(*command: object, env: dict[str, str] | None = None) -> None:
    """Prints the command as a user would type it, then what it says."""
    words = [Path(word).name if isinstance(word, Path) else str(word) for word in command]
    progress(f"  $ {shlex.join(words)}")
    run(*command, env=env, stdout=sys.stderr, stderr=sys.stderr)


def demo(server: Server, keep: bool) -> None:
    program = duktape()
    compiler = [CLANG, "-O2", *FOR_PROFILING, *program.flags, *program.sources, *program.libraries]
    plain, stripped, optimized = (Path.cwd() / name for name in ("duktape", "duktape.stripped", "duktape.pgo"))

    progress(f"[2/{STEPS}] Building Duktape, a JavaScript engine, and registering the build")
    show_and_run(*compiler, "-o", plain)
    show_and_run("strip", plain, "-o", stripped)
    show_and_run(ANNEAL, "register", "duktape", plain, env=server.env)

    progress(f"[3/{STEPS}] Sampling the stripped binary for {SAMPLING_SECONDS} s, which gives ten minutes' worth at 99 Hz")
    Path("production.sh").write_text(f"while [ $SECONDS -lt {SAMPLING_SECONDS} ]; do {script(stripped, program.training)} || exit; done\n")
    show_and_run(SAMPLER, "--service", "demo", "--frequency", SAMPLING_HZ, "--", "bash", "production.sh", env=server.env)

    progress(f"[4/{STEPS}] Pulling the profile")
    show_and_run(ANNEAL, "pull", "duktape", "--fresh", "-o", "duktape.prof", env=server.env)
    show_and_run(ANNEAL, "status", "duktape", env=server.env)

    progress(f"[5/{STEPS}] Rebuilding with it")
    show_and_run(*compiler, "-fprofile-sample-use=duktape.prof", "-o", optimized)

    progress(f"[6/{STEPS}] Timing both builds {TIMING_ROUNDS} times, on a script that was not sampled")
    timings = time_builds(program.timed, {"plain": [plain], "optimized": [optimized]}, TIMING_ROUNDS)
    print(f"\nWithout the profile  {typical(timings['plain']):.3f} s")
    print(f"With the profile     {typical(timings['optimized']):.3f} s")
    print(f"Gain                 {gain(timings['plain'], timings['optimized']):.1%}", flush=True)
    if keep:
        serve_pages(server, program, {"plain": plain, "optimized": optimized}, timings)


def main() -> None:
    parser = argparse.ArgumentParser("./dev demo", description=__doc__, epilog="Example: sudo ./dev demo --keep")
    parser.add_argument("--keep", action="store_true", help="then leave the server up, with its web pages, until Ctrl-C")
    keep = parser.parse_args().keep
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    progress(f"[1/{STEPS}] Starting a server, with its own PostgreSQL")
    with Server() as server, tempfile.TemporaryDirectory(prefix="anneal-demo-") as directory:
        os.chdir(directory)
        demo(server, keep)


try:
    main()
except KeyboardInterrupt:
    sys.exit(130)
except RuntimeError as failure:
    sys.exit(f"demo: {failure}")
