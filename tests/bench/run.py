"""Runs the benchmarks: each bench_NAME.py beside this file, whose main() takes the remaining arguments."""

import importlib
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "support"))


def main(arguments: list[str]) -> None:
    names = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    if arguments == ["--list"]:
        for name in names:
            print(f"{name:12} {importlib.import_module(f'bench_{name}').__doc__.splitlines()[0]}")
    elif arguments and arguments[0] not in names:
        sys.exit(f"there is no benchmark '{arguments[0]}'; choose from: {', '.join(names)}")
    else:
        for name in arguments[:1] or names:
            print(f"\n== {name} ==", flush=True)
            importlib.import_module(f"bench_{name}").main(arguments[1:])


main(sys.argv[1:])
