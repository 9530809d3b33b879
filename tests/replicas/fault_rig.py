"""Servers to be harmed, and the ways to harm them. Each fault is a generator: it strikes, yields, and then mends only
what an operator or a service manager would. No replica is restarted but one that was ended."""

import contextlib
import ctypes
import errno
import functools
import os
import random
import shutil
import signal
import struct
import time
from pathlib import Path

from cluster import CREDENTIALS, HAS_S3, S3, Folder, Installation, Postgres, children_of, open_directory
from harness import BUILD, run
from server import Server

OPTIONS = ("--publish-interval", "0")
HARMLESS = "every replica must work on meanwhile"
CLONE_NEWNS = 0x20000


@functools.cache
def can_mount() -> bool:
    """Moves into a mount namespace of our own, so call it before starting threads."""
    return ctypes.CDLL(None).unshare(CLONE_NEWNS) == 0 and run("mount", "--make-rprivate", "/", check=False).returncode == 0


class Disk:
    """A directory, on a tmpfs of its own where we may mount one."""

    SIZE = "size=2G"

    def __enter__(self):
        self.path = open_directory()
        if can_mount():
            run("mount", "-t", "tmpfs", "-o", f"{self.SIZE},mode=755", "anneal-test", self.path)
        return self

    def __exit__(self, *exception):
        if can_mount():
            run("umount", "--lazy", self.path)
        shutil.rmtree(self.path)

    def fill(self) -> None:
        run("mount", "-o", f"remount,size={shutil.disk_usage(self.path).used + (40 << 20)}", self.path)
        with open(self.path / "filler", "wb", buffering=0) as filler:
            try:
                while True:
                    filler.write(bytes(1 << 20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise

    def free(self) -> None:
        run("mount", "-o", f"remount,{self.SIZE}", self.path)
        (self.path / "filler").unlink()


class Clock:
    """The wall clock of the processes that are given its environment."""

    def __init__(self, directory: Path):
        directory.mkdir()
        self.path = directory / "skew"
        self.path.write_bytes(bytes(8))
        library = shutil.copy(BUILD / "tests/replicas/libclock_skew.so", directory)
        self.environment = {"LD_PRELOAD": str(library), "CLOCK_SKEW_FILE": str(self.path)}

    def set(self, seconds: int) -> None:
        with open(self.path, "r+b") as file:
            file.write(struct.pack("q", seconds))


def signal_all(pids: list[int], number: int) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


class Rig(contextlib.ExitStack):
    """One server with its private PostgreSQL, all on one disk."""

    def __init__(self, chance: random.Random):
        super().__init__()
        self.chance, self.disks, self.clocks = chance, [], []

    def __enter__(self):
        try:
            self.directory = self.enter_context(Disk()).path
            self.build()
        except BaseException:
            self.close()
            raise
        return self

    def new_disk(self) -> Path:
        self.disks.append(self.enter_context(Disk()))
        return self.disks[-1].path

    def new_clock(self) -> dict:
        self.clocks.append(Clock(self.directory / f"clock{len(self.clocks)}"))
        return self.clocks[-1].environment

    def build(self) -> None:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("DEBUGINFOD_")}
        server = Server(*OPTIONS, data=self.new_disk() / "data", env=environment | self.new_clock())
        self.replicas = self.ingesters = self.workers = self.queriers = [self.enter_context(server)]
        self.sql, self.blobs = server.sql, Folder(server.data / "blobs")

    def postmaster(self) -> int:
        return int((self.replicas[0].data / "postgres/data/postmaster.pid").read_text().split()[0])

    def mend_services(self) -> None:
        """The server looks after its own PostgreSQL."""

    def signing_clocks(self) -> list:
        return []

    def faults(self) -> list:
        common = [self.kill_server, self.kill_worker, self.stop_server, self.freeze_server, self.kill_postgres, self.kill_backend]
        return [*common, self.skew_clock, *[self.fill_disk] * can_mount()]

    def kill_server(self):
        replica = self.chance.choice(self.replicas)
        replica.kill()
        yield
        replica.start()

    def kill_worker(self):
        """A replica that runs jobs, with its indexers; for preference, while a job is running."""
        replica, deadline = self.chance.choice(self.workers), time.monotonic() + 1
        while self.sql("SELECT count(lease) FROM jobs") == "0" and time.monotonic() < deadline:
            pass
        indexers = set(children_of(replica.process.pid)) - {self.postmaster()}
        replica.kill()
        signal_all(indexers, signal.SIGKILL)
        yield
        replica.start()

    def stop_server(self):
        replica = self.chance.choice(self.replicas)
        replica.stop()
        yield
        replica.start()

    def freeze_server(self):
        """Between a blob and its row, perhaps, or while it holds a lease."""
        process = self.chance.choice(self.replicas).process
        process.send_signal(signal.SIGSTOP)
        yield
        process.send_signal(signal.SIGCONT)

    def kill_postgres(self):
        postmaster = self.postmaster()
        signal_all([postmaster, *children_of(postmaster)], signal.SIGKILL)
        yield
        self.mend_services()

    def kill_backend(self):
        """PostgreSQL then ends all others, and recovers from its log."""
        signal_all([self.chance.choice(children_of(self.postmaster()))], signal.SIGKILL)
        yield
        self.mend_services()

    def skew_clock(self):
        """S3 refuses a replica whose clock is more than 15 minutes off. No other skew may disturb anything."""
        clock, seconds = self.chance.choice(self.clocks), self.chance.randrange(self.chance.choice((840, 7200)))
        clock.set(self.chance.choice((-1, 1)) * seconds)
        yield HARMLESS if seconds < 840 or clock not in self.signing_clocks() else None
        clock.set(0)

    def fill_disk(self):
        disk = self.chance.choice(self.disks)
        disk.fill()
        yield
        disk.free()
        self.mend_services()


class SharedRig(Rig):
    """Replicas of every kind on one PostgreSQL and one bucket. Without micromamba, a directory stands for the bucket."""

    def build(self) -> None:
        self.postgres = Postgres(self.new_disk())
        self.postgres.environment |= self.new_clock()
        self.enter_context(self.postgres)
        self.s3 = self.enter_context(S3(self.new_disk())) if HAS_S3 else None
        installation, own_disk = Installation(self.postgres, self.s3), self.new_disk()
        self.sql, self.blobs = installation.sql, installation.blobs

        def replica(duties: str) -> Server:
            environment = CREDENTIALS | self.new_clock()
            return self.enter_context(installation.replica(*OPTIONS, "--only", duties, environment=environment, data=own_disk / duties))

        self.replicas = whole, ingest, jobs, queries = [*map(replica, ("ingest,jobs,queries", "ingest", "jobs", "queries"))]
        self.ingesters, self.workers, self.queriers = [whole, ingest], [whole, jobs], [whole, queries]

    def postmaster(self) -> int:
        return self.postgres.process.pid

    def mend_services(self) -> None:
        for daemon in filter(None, (self.postgres, self.s3)):
            daemon.start()

    def signing_clocks(self) -> list:
        return self.clocks[1:] if self.s3 else []

    def faults(self) -> list:
        return [*super().faults(), *[self.kill_s3, self.freeze_s3] * HAS_S3]

    def kill_s3(self):
        self.s3.process.kill()
        self.s3.process.wait()
        yield
        self.mend_services()

    def freeze_s3(self):
        self.s3.process.send_signal(signal.SIGSTOP)
        yield
        self.s3.process.send_signal(signal.SIGCONT)
