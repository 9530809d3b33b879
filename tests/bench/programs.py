"""The benchmark programs. Their sources come from Debian's packages; each has one input to train on and one to time."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from downloads import cached, debian_package, debian_source
from harness import run

WORKLOADS = Path(__file__).resolve().parent / "workloads"

# A workload is a few runs of the program: one list of arguments for each.
Workload = list[list[object]]


@dataclass
class Program:
    name: str
    sources: list[Path]
    training: Workload
    timed: Workload
    flags: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=lambda: ["-lm"])

    @property
    def is_cxx(self) -> bool:
        return self.sources[0].suffix == ".cc"


def configured(package: str, suite: str, *commands: list[str]) -> Path:
    """A copy of a source package in which the commands have been run."""

    def prepare(directory: Path) -> None:
        shutil.copytree(debian_source(package, suite), directory, symlinks=True, dirs_exist_ok=True)
        for command in commands:
            run(*command, cwd=directory)

    return cached(f"configured/{package}-{suite or 'own'}", prepare)


def duktape(suite: str = "") -> Program:
    tree = debian_source("duktape", suite) / "src" if suite else Path("/usr/share/duktape")
    sources = [tree / "duktape.c", WORKLOADS / "run_js.c"]
    return Program("duktape", sources, [[WORKLOADS / "shop.js"]], [[WORKLOADS / "routes.js"]], [f"-I{tree}"])


def sqlite(suite: str = "") -> Program:
    tree = configured("sqlite3", suite, ["./configure", "--disable-tcl"], ["make", "sqlite3.c"])
    flags = [f"-I{tree}", "-DSQLITE_THREADSAFE=0", "-DSQLITE_OMIT_LOAD_EXTENSION"]
    training, timed = [["--memdb", "--size", "20"]], [["--memdb", "--size", "14", "--without-rowid", "--reprepare"]]
    return Program("sqlite", [tree / "sqlite3.c", tree / "test/speedtest1.c"], training, timed, flags)


def corpus(package: str, pattern: str) -> Path:
    """A package's text files, end to end."""

    def join(directory: Path) -> None:
        files = sorted(debian_source(package).glob(pattern))
        (directory / "text").write_bytes(b"".join(path.read_bytes() for path in files)[: 4 << 20])

    return cached(f"corpora/{package}", join) / "text"


def zstd(suite: str = "") -> Program:
    library = debian_source("libzstd", suite) / "lib"
    sources = [path for part in ("common", "compress", "decompress") for path in sorted(library.glob(f"{part}/*.c"))]
    training, timed = [[corpus("libzstd", "**/*.[ch]")]], [[corpus("sqlite3", "test/*.test")]]
    flags = [f"-I{library}", "-DZSTD_DISABLE_ASM", "-DDYNAMIC_BMI2=0"]
    return Program("zstd", [*sources, WORKLOADS / "run_zstd.c"], training, timed, flags)


def re2c(suite: str = "") -> Program:
    tree = configured("re2c", suite, ["./configure"])
    sources = [path for path in sorted(tree.glob("src/**/*.cc")) if not {"test", "debug"} & set(path.relative_to(tree).parts)]
    sources += [path for path in sorted(tree.glob("bootstrap/src/**/*.cc")) if path.name not in {own.name for own in sources}]
    flags = [f"-I{tree}", f"-I{tree}/bootstrap", '-DRE2C_STDLIB_DIR=""']

    def scanners(names: str, *options: str) -> Workload:
        files = [tree / f"test/real_world/{name}.re" for name in names.split()]
        return [[path, *option.split(), "--no-generation-date"] for path in files for option in options]

    training = scanners("parse_date_db cmmap modula scanner_s", "-b", "-g") + scanners("php20140822_zend_language_scanner", "-cF", "-igcF")
    timed = scanners("php20150211_parse_date cpp c rexx", "-s", "-i") + scanners("php20150211_zend_language_scanner", "-bcF")
    return Program("re2c", sources, training, timed, flags)


def lua(suite: str = "") -> Program:
    # Debian's luaconf.h includes a header that its packaging makes.
    tree = configured("lua5.4", suite, ["touch", "src/lua5.4-deb-multiarch.h"])
    sources = [path for path in sorted(tree.glob("src/*.c")) if path.name != "luac.c"]
    flags = ["-DLUA_USE_POSIX", "-Dluai_makeseed(L)=1", '-DDEB_HOST_MULTIARCH=""']
    return Program("lua", sources, [[WORKLOADS / "words.lua"]], [[WORKLOADS / "trees.lua"]], flags)


def lmdb(suite: str = "") -> Program:
    tree = debian_source("lmdb", suite) / "libraries/liblmdb"
    sources = [tree / "mdb.c", tree / "midl.c", WORKLOADS / "run_lmdb.c"]
    return Program("lmdb", sources, [[20000, 1, 3]], [[8000, 2, 5]], [f"-I{tree}", "-DNDEBUG"])


def bitcode(program: Program, names: str) -> list[object]:
    """Some of a program's files, as clang hands them to its optimizer."""

    def translate(directory: Path) -> None:
        sources = [path for path in program.sources if path.stem in names.split()]
        flags = ["-O2", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", *program.flags]
        run("clang-19", *flags, *sources, cwd=directory)

    return sorted(cached(f"corpora/{program.name}-{names.replace(' ', '-')}", translate).glob("*.bc"))


def llvm_libraries() -> Program:
    """A large program, for code layout. Debian's static libraries are compiled already, so only the link can change."""
    root = debian_package("llvm-19-dev") / "usr"
    archives = [str(path) for path in sorted(root.glob("lib/llvm-19/lib/libLLVM*.a"))]
    libraries = [*archives, "-Wl,--gc-sections", "-lstdc++", "-lm", "-lz", "-lzstd"]
    training, timed = [bitcode(lua(), "lparser lgc lstrlib ltable")], [bitcode(zstd(), "zstd_decompress zstd_ldm")]
    flags = [f"-I{root}/include/llvm-c-19", f"-I{root}/include/llvm-19"]
    return Program("llvm", [WORKLOADS / "run_llvm.c"], training, timed, flags, libraries)


PROGRAMS: dict[str, Callable[..., Program]] = {make.__name__: make for make in (sqlite, duktape, zstd, re2c, lua, lmdb)}
# Look-ahead's weights were fitted on these. The others show whether the results carry over.
TUNED_ON = ["sqlite", "duktape", "zstd", "re2c"]
