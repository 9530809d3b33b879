"""Other projects' programs and sources, fetched into the cache on first use."""

import fcntl
import shutil
import zipfile
from collections.abc import Callable
from pathlib import Path

from harness import CACHE, run


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """The cache directory of that name, which make() fills unless it has already done so."""
    directory, done = CACHE / name, CACHE / f"{name}.done"
    directory.parent.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            make(directory)
            done.touch()
    return directory


def debian_package(name: str) -> Path:
    """The root of a Debian binary package, unpacked without installing it."""

    def unpack(directory: Path) -> None:
        run("apt-get", "download", name, cwd=directory)
        for package in directory.glob("*.deb"):
            run("dpkg-deb", "-x", package, directory)
            package.unlink()

    return cached(f"packages/{name}", unpack)


def debian_source(name: str, suite: str = "") -> Path:
    """The patched source tree of a Debian package, from the mirror and by default the suite that apt uses."""

    def fetch(directory: Path) -> None:
        targets = run("apt-get", "indextargets", "--format", "$(REPO_URI) $(CODENAME)", "Label: Debian").stdout
        mirror, own_suite = min((line.split() for line in targets.splitlines()), key=lambda target: len(target[1]))
        (directory / "lists/partial").mkdir(parents=True)
        (directory / "sources.list").write_text(f"deb-src {mirror} {suite or own_suite} main\n")
        apt = ["apt-get", "-o", f"Dir::Etc::SourceList={directory}/sources.list", "-o", "Dir::Etc::SourceParts=-"]
        apt += ["-o", f"Dir::State::Lists={directory}/lists", "-o", f"Dir::Cache={directory}"]
        run(*apt, "update")
        run(*apt, "source", "--download-only", name, cwd=directory)
        run("dpkg-source", "-x", next(directory.glob("*.dsc")), "tree", cwd=directory)
        shutil.rmtree(directory / "lists")

    return cached(f"sources/{name}-{suite or 'own'}", fetch) / "tree"


def conda_prefix(*packages: str) -> Path:
    """An environment of conda-forge packages, such as "go-nocgo=1.24"; its programs are in bin/."""
    if not shutil.which("micromamba"):
        raise RuntimeError("the version matrices need micromamba on PATH to install conda-forge's toolchains")

    def create(directory: Path) -> None:
        run("micromamba", "create", "-y", "-q", "-p", directory / "env", "-c", "conda-forge", *packages)

    return cached("conda/" + "+".join(packages).replace("=", "-"), create) / "env"


def gcc(release: str) -> Path:
    """Debian 12's own GCC, or a newer one from conda-forge."""
    if release == "12":
        return Path("/usr/bin/gcc-12")
    return conda_prefix(f"gcc_impl_linux-64={release}") / "bin/x86_64-conda-linux-gnu-gcc"


def debian_kernel() -> Path:
    """The root of the debug package of Debian's current cloud kernel: vmlinux and the modules."""
    needs = run("apt-cache", "depends", "linux-image-cloud-amd64-dbg").stdout
    return debian_package(needs.split("Depends:")[1].split()[0])


def javac_arguments(output: Path) -> list[str]:
    """Arguments with which javac compiles Apache BCEL, some 340 files, from Debian's source of the JDK's library."""

    def unpack(directory: Path) -> None:
        with zipfile.ZipFile(debian_package("openjdk-17-source") / "usr/lib/jvm/openjdk-17/lib/src.zip") as archive:
            archive.extractall(directory, [name for name in archive.namelist() if name.startswith("java.xml/")])

    module = cached("sources/java.xml", unpack) / "java.xml"
    files = sorted(str(path) for path in module.glob("**/bcel/**/*.java"))
    return ["-nowarn", "-proc:none", "-implicit:none", "--patch-module", f"java.xml={module}", "-d", str(output), *files]
