"""Paths and process helpers shared by the Python tests and the benchmarks."""

import os
import subprocess
from pathlib import Path

SOURCE = Path(os.environ.get("ANNEAL_SOURCE", Path(__file__).resolve().parents[2]))
BUILD = Path(os.environ.get("ANNEAL_BUILD", SOURCE / "build"))
ANNEAL = BUILD / "anneal"
SAMPLER = BUILD / "anneal-sampler"
# Downloaded packages, toolchains and built benchmark programs, shared by all checkouts.
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "anneal-dev"


def run(*command, check=True, **options) -> subprocess.CompletedProcess:
    """Runs a command and captures its output as text. A failure raises, with the command's stderr."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    result = subprocess.run([str(word) for word in command], **options)
    if check and result.returncode:
        raise RuntimeError(f"{' '.join(result.args)} exited with {result.returncode}:\n{result.stderr}")
    return result
