"""Clean Debian systems to run commands in: copies of one debootstrap for each release."""

import contextlib
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from harness import CACHE, run

HOME = CACHE / "machines"
SHARED = HOME / "shared"  # /shared in every machine
ENTER = Path(__file__).with_name("enter.sh")
ENVIRONMENT = {
    "HOME": "/root",
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "DEBIAN_FRONTEND": "noninteractive",
    "NODE_EXTRA_CA_CERTS": "/etc/host-authorities.crt",
}
# These only save time, and keep packages from starting services outside a booted machine.
SETTINGS = {
    "etc/dpkg/dpkg.cfg.d/quick": "force-unsafe-io\npath-exclude=/usr/share/locale/*\n",
    "etc/apt/apt.conf.d/quick": 'Acquire::Languages "none";\nDpkg::Use-Pty "false";\n',
    "usr/sbin/policy-rc.d": "#!/bin/sh\n[ -d /run/systemd/system ] || exit 101\n",
}


def archives_of(release):
    path = HOME / f"{release}.archives"
    path.mkdir(parents=True, exist_ok=True)
    return path


def base_of(release):
    base, unfinished = HOME / release, HOME / f"{release}.new"
    if not base.exists():
        shutil.rmtree(unfinished, ignore_errors=True)
        run("debootstrap", "--variant=minbase", f"--cache-dir={archives_of(release)}", release, unfinished)
        unfinished.rename(base)
    return base


def in_new_network(*command):
    return ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *command]


class Machine:
    def __init__(self, name, release="bookworm"):
        self.name, self.release, self.root = name, release, HOME / name
        self.init = None  # the process id of its systemd, while it is booted

    def create(self, like=None):
        """Starts again from the bare system, or from a copy of another machine."""
        if like and not like.root.exists():
            raise SystemExit(f"there is no machine '{like.name}' to copy; run the earlier proofs first")
        shutil.rmtree(self.root, ignore_errors=True)
        SHARED.mkdir(parents=True, exist_ok=True)
        run("cp", "-a", "--reflink=auto", like.root if like else base_of(self.release), self.root)
        for path, text in SETTINGS.items():
            (self.root / path).write_text(text)
        (self.root / "usr/sbin/policy-rc.d").chmod(0o755)
        self.run("echo man-db man-db/auto-update boolean false | debconf-set-selections")
        for path in "etc/hosts", "etc/resolv.conf":
            shutil.copy(f"/{path}", self.root / path)
        shutil.copy("/etc/ssl/certs/ca-certificates.crt", self.root / "etc/host-authorities.crt")
        return self

    def _entering(self, *namespaces):
        return ["unshare", "--mount", *namespaces, ENTER, self.root, SHARED, archives_of(self.release)]

    def run(self, script, offline=False):
        """Runs shell commands as root, showing their output. The first that fails raises."""
        if self.init:
            enter = [*self._in_cgroup(self.cgroup / "init.scope"), "nsenter", f"--target={self.init}", "--all", "--wdns=/root"]
        else:
            enter = in_new_network(*self._entering()) if offline else self._entering()
        if subprocess.run([*enter, "bash", "-euo", "pipefail", "-c", script], env=ENVIRONMENT).returncode:
            raise SystemExit(f"failed in {self.root}:\n{script}")

    def install(self, *packages):
        self.run(f"apt-get -qq update; apt-get -qq -y --no-install-recommends install {' '.join(packages)} >/dev/null")

    @staticmethod
    def _in_cgroup(cgroup):
        return ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', cgroup]

    @contextlib.contextmanager
    def booted(self):
        """Runs its systemd, with processes, cgroups and a network of its own."""
        cgroups = run("findmnt", "-n", "-f", "-t", "cgroup2", "-o", "TARGET").stdout.strip()
        self.cgroup = Path(tempfile.mkdtemp(prefix="anneal-machine-", dir=cgroups))
        self.cgroup.chmod(0o755)
        enter = self._entering("--pid", "--kill-child", "--cgroup", "--net", "--uts", "--ipc")
        command = [*self._in_cgroup(self.cgroup), *enter, "/lib/systemd/systemd", "--unit=basic.target"]
        parent = subprocess.Popen(command, env=ENVIRONMENT | {"container": "other"}, stdin=subprocess.DEVNULL)
        try:
            self.init = self._await_init(parent)
            self.run("systemctl start basic.target")
            yield self
        finally:
            parent.kill()
            parent.wait()
            while "populated 1" in (self.cgroup / "cgroup.events").read_text():
                time.sleep(0.1)
            self.init = None
            run("find", self.cgroup, "-depth", "-type", "d", "-delete")

    @staticmethod
    def _await_init(parent):
        while parent.poll() is None:
            for child in run("pgrep", "--parent", parent.pid, check=False).stdout.split():
                if Path(f"/proc/{child}/root/run/systemd/private").exists() and _is_systemd(child):
                    return int(child)
            time.sleep(0.2)
        raise SystemExit("systemd did not start")


def _is_systemd(pid):
    return Path(f"/proc/{pid}/comm").read_text() == "systemd\n"
