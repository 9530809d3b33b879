"""A PostgreSQL and an S3 server of the test's own, and replicas that share them."""

import functools
import os
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from downloads import conda_prefix
from harness import run
from server import Server, reserve_port, wait_until

KEY_ID, SECRET = "anneal-tests", "s3cr3t/with+odd=characters"
CREDENTIALS = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
NO_S3 = "the S3 server is conda-forge's minio-server, and there is no micromamba on PATH to install it"
HAS_S3 = bool(shutil.which("micromamba"))
needs_s3 = unittest.skipUnless(HAS_S3, NO_S3)


def open_directory() -> Path:
    """A new directory that PostgreSQL's account can enter."""
    directory = Path(tempfile.mkdtemp(prefix="anneal-cluster-"))
    directory.chmod(0o755)
    return directory


def children_of(pid: int) -> list[int]:
    try:
        return [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()]
    except OSError:
        return []


class Daemon:
    """A process with a directory of its own, which can be ended and started again."""

    def __init__(self, directory: Path | None = None):
        self.scratch = open_directory()
        self.directory = directory or self.scratch
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(self.scratch), "LC_ALL": "C"}
        self.process = None

    def __enter__(self):
        try:
            self.create()
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *exception):
        if self.process:
            self.process.send_signal(signal.SIGCONT)
            self.process.send_signal(self.STOP_SIGNAL)
            self.process.wait()
        shutil.rmtree(self.scratch)

    def start(self):
        """Returns once it answers, having started it again as often as it ended, like a service manager."""

        def answers():
            if not self.process or self.process.poll() is not None:
                with open(self.scratch / "log", "a") as log:
                    self.process = self.spawn(stdout=log, stderr=log, env=self.environment, cwd="/")
            return self.answers()

        try:
            wait_until(answers, type(self).__name__)
        except TimeoutError as error:
            raise TimeoutError((self.scratch / "log").read_text()[-3000:]) from error
        return self


class Postgres(Daemon):
    """It listens on a socket in its directory, and on no port."""

    STOP_SIGNAL = signal.SIGQUIT
    PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"))
    ACCOUNT = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.geteuid() == 0 else {}

    def create(self) -> None:
        self.data, self.count = self.directory / "postgres", 0
        self.data.mkdir()
        if self.ACCOUNT:
            shutil.chown(self.data, "postgres", "postgres")
        run(self.PROGRAMS / "initdb", "--no-sync", "--no-locale", "-EUTF8", "-Uadmin", "-Atrust", self.data, cwd="/", **self.ACCOUNT)
        (self.data / "pg_hba.conf").write_text("local all admin trust\nlocal all all scram-sha-256\n")

    def spawn(self, **options) -> subprocess.Popen:
        settings = ["--listen_addresses=", "--dynamic_shared_memory_type=mmap", "--max_connections=200", "--max_wal_size=64MB"]
        return subprocess.Popen([self.PROGRAMS / "postgres", "-D", self.data, "-k", self.data, *settings], **self.ACCOUNT, **options)

    def answers(self) -> bool:
        return run(self.PROGRAMS / "pg_isready", "-h", self.data, "-Uadmin", "-dpostgres", check=False).returncode == 0

    def new_database(self) -> str:
        """The URL of an empty database, for an owner who has a password and is no superuser."""
        self.count += 1
        name = f"anneal{self.count}"
        self.sql(f"CREATE ROLE {name} LOGIN PASSWORD 'it''s secret'; CREATE DATABASE {name} OWNER {name}")
        return f"postgresql://{name}:it%27s%20secret@/{name}?host={self.data}"

    def sql(self, query: str, url: str = "") -> str:
        url = url or f"postgresql://admin@/postgres?host={self.data}"
        return run(self.PROGRAMS / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", url, input=query).stdout.strip()


@functools.cache
def minio() -> Path:
    return conda_prefix("minio-server") / "bin/minio"


class S3(Daemon):
    """MinIO on loopback. The methods reach it through curl, and not through the product."""

    STOP_SIGNAL = signal.SIGKILL

    def create(self) -> None:
        self.port_holder = reserve_port()
        self.address = f"127.0.0.1:{self.port_holder.getsockname()[1]}"
        self.endpoint, self.count = f"http://{self.address}", 0
        self.environment |= {"MINIO_ROOT_USER": KEY_ID, "MINIO_ROOT_PASSWORD": SECRET, "MINIO_SITE_REGION": "test-1"}
        self.environment |= {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off", "MINIO_CI_CD": "on", "MINIO_API_ODIRECT": "off"}

    def __exit__(self, *exception):
        super().__exit__(*exception)
        self.port_holder.close()

    def spawn(self, **options) -> subprocess.Popen:
        return subprocess.Popen([minio(), "server", "--quiet", "--address", self.address, self.directory / "s3"], **options)

    def answers(self) -> bool:
        return self.call("GET", "", check=False).returncode == 0

    def call(self, method: str, path: str, body: bytes | None = None, **options) -> subprocess.CompletedProcess:
        signing = ["--aws-sigv4", "aws:amz:test-1:s3", "-u", f"{KEY_ID}:{SECRET}", "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
        sending = [] if body is None else ["--data-binary", "@-", "-H", "Content-Type: application/octet-stream"]
        command = ["curl", "-fsS", "-m", "20", "--noproxy", "*", "-X", method, *signing, *sending, f"{self.endpoint}/{path}"]
        return run(*command, input=body, text=False, **options)

    def new_bucket(self) -> "Bucket":
        self.count += 1
        self.call("PUT", f"bucket{self.count}")
        return Bucket(self, f"bucket{self.count}")


class Bucket:
    """Blobs as they are stored, below a prefix."""

    PREFIX = "some/prefix/"

    def __init__(self, s3: S3, name: str):
        self.s3, self.name = s3, name
        self.location = f"s3://{name}/{self.PREFIX}?endpoint={s3.endpoint}&region=test-1"

    def listing(self, query: str, tag: str) -> list[str]:
        reply = ElementTree.fromstring(self.s3.call("GET", f"{self.name}/?{query}").stdout)
        return [element.text for element in reply.iterfind(f".//{{*}}{tag}")]

    def keys(self) -> set[str]:
        keys = []
        while page := self.listing("list-type=2&start-after=" + "".join(keys[-1:]).replace("/", "%2F"), "Key"):
            keys += page
        return {key.removeprefix(self.PREFIX) for key in keys}

    def read(self, key: str) -> bytes:
        return self.s3.call("GET", f"{self.name}/{self.PREFIX}{key}").stdout

    def write(self, key: str, content: bytes) -> None:
        self.s3.call("PUT", f"{self.name}/{self.PREFIX}{key}", content)


class Folder:
    """The same for a directory."""

    def __init__(self, path: Path):
        self.path, self.location = path, str(path)

    def keys(self) -> set[str]:
        return {os.path.relpath(f"{folder}/{name}", self.path) for folder, _, names in os.walk(self.path) for name in names}

    def read(self, key: str) -> bytes:
        return (self.path / key).read_bytes()

    def write(self, key: str, content: bytes) -> None:
        """A new file takes the old one's place, which a server may have mapped."""
        (self.path / key).parent.mkdir(parents=True, exist_ok=True)
        (self.path / "new").write_bytes(content)
        (self.path / "new").rename(self.path / key)


class Installation:
    """An empty database and an empty blob store: a bucket, or without S3 a directory."""

    def __init__(self, postgres: Postgres, s3: S3 | None):
        self.postgres, self.database = postgres, postgres.new_database()
        self.blobs = s3.new_bucket() if s3 else Folder(postgres.directory / f"blobs{postgres.count}")
        self.options = ["--database", self.database, "--blobs", self.blobs.location]

    def sql(self, query: str) -> str:
        return self.postgres.sql(query, self.database)

    def replica(self, *options, environment: dict = CREDENTIALS, data: Path | None = None) -> Server:
        """A Server that is not yet started."""
        server = Server(*self.options, *options, data=data, env=own_environment() | environment)
        server.sql = self.sql
        return server


def own_environment() -> dict:
    """Without whatever would lead to the user's own servers or keys."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "DEBUGINFOD_", "PG"))}
    return inherited | {"AWS_SHARED_CREDENTIALS_FILE": "/nonexistent"}
