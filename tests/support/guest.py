"""Runs a shell script in qemu, on Debian's own kernel, with some of this machine's programs."""

import re
import shutil
from pathlib import Path

from downloads import debian_package
from harness import run

START = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
uname -sr
sh /script
stty -F /dev/ttyS1 raw; tar -cf /dev/ttyS1 -C /results .
reboot -f
"""


def debian_kernel() -> Path:
    package = re.search(r"Depends: (\S+)", run("apt-cache", "depends", "linux-image-cloud-amd64").stdout)[1]
    return next(debian_package(package).glob("boot/vmlinuz-*"))


class Guest:
    """Programs keep their paths. What the script leaves in /results comes back in self.results."""

    def __init__(self, directory: Path):
        self.directory, self.root, self.results = directory, directory / "guest", directory / "results"
        for name in ("bin", "dev", "proc", "results", "sys", "tmp"):
            (self.root / name).mkdir(parents=True)
        self.results.mkdir()
        shutil.copy(debian_package("busybox-static") / "bin/busybox", self.root / "bin")

    def add_programs(self, *programs: Path) -> None:
        libraries = re.findall(r"(/\S+) \(0x", run("ldd", *programs).stdout)
        run("cp", "--parents", "--dereference", *{*programs, *libraries}, self.root)

    def run(self, script: str, *qemu_options: object) -> str:
        """Returns what the guest printed."""
        (self.root / "script").write_text(script)
        (self.root / "init").write_text(START)
        (self.root / "init").chmod(0o755)
        image, archive = self.directory / "initrd", self.directory / "results.tar"
        run("sh", "-c", f"find . | cpio --quiet -o -H newc > {image}", cwd=self.root)
        machine = ["-m", 1024, "-smp", 2, "-cpu", "max", "-nodefaults", "-display", "none", "-no-reboot"]
        boot = ["-kernel", debian_kernel(), "-initrd", image, "-append", "console=ttyS0 quiet panic=-1"]
        ports = ["-serial", "stdio", "-serial", f"file:{archive}"]
        console = run("qemu-system-x86_64", *machine, *boot, *ports, *qemu_options, input="", timeout=600).stdout
        print(console)
        run("tar", "-xf", archive, "-C", self.results)
        return console
