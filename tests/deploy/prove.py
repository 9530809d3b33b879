"""Tries each way to install Anneal on a clean Debian, from this checkout's last commit. It needs root.

usage: ./dev prove [NAME...]

With no name it runs all, in this order. A proof starts from the machines that those before it left."""

import os
import re
import shutil
import sys

import dockerfile
from downloads import conda_prefix
from harness import SOURCE, run
from machine import HOME, SHARED, Machine, in_new_network

REPOSITORY = SHARED / "anneal.git"
CLONE = "rm -rf anneal; git clone -q file:///shared/anneal.git; cd anneal"
UPDATE = "cd anneal; git fetch -q; git reset -q --hard @{upstream}"
PACKAGES = "/shared/packages/*.deb"
USERS_TOOLS = "gcc libc6-dev cmake make curl".split()
LOOP = "ANNEAL_DATA=/srv/data /shared/inside/with_server.sh /shared/inside/loop.sh"
SAMPLE_WITH_BUILD = """PATH=~/anneal/build:$PATH ANNEAL_DATA=/srv/data /shared/inside/with_server.sh sh -ec '
    anneal-sampler --stacks -F 999 -- sh -c "seq 5000000 | sha256sum"
    anneal stacks --format folded | grep -c sha256sum'"""


def demo():
    """The README's first command, in a fresh clone"""
    machine = Machine("readme").create()
    machine.install("git")
    machine.run(f"{CLONE}; ./dev demo; node --version | grep ^v18")


def install():
    """cmake --install of that clone's build, and the whole loop once the clone is gone"""
    machine = Machine("install").create(like=Machine("readme"))
    machine.install(*USERS_TOOLS)
    machine.run(f"{UPDATE}; cmake --build build; cmake --install build >/dev/null; rm -r ~/anneal")
    machine.run(f"{LOOP} installed anneal-sampler -F 999 --", offline=True)


def package():
    """./dev package, in the Dockerfile's first stage"""
    machine = dockerfile.build("build", REPOSITORY).machine
    machine.run("/anneal/dev package; rm -rf /shared/packages; cp -r /anneal/build/packages /shared")


def units():
    """The Debian packages with no checkout, and the whole loop under systemd"""
    machine = Machine("units").create()
    machine.install("systemd", "dbus")
    apt_install = f"apt-get -qq -y --no-install-recommends install {PACKAGES} man-db {' '.join(USERS_TOOLS)} >/dev/null"
    machine.run(f"{apt_install} --download-only")
    with machine.booted():
        machine.run(apt_install)
        machine.run("/shared/inside/units.sh")


def images():
    """The Dockerfile's other stages, each then run as its image says"""
    server = dockerfile.build("server", REPOSITORY)
    assert server.entrypoint == ["anneal", "server"]
    server.run("ANNEAL_ALLOW_PLAIN_HTTP=1", "/shared/inside/with_server.sh", "anneal", "status")
    sampler = dockerfile.build("sampler", REPOSITORY)
    added = re.search(r"add: \[(.*)\]", (SOURCE / "deploy/kubernetes/sampler.yaml").read_text())[1]
    capabilities = "-all,+" + added.lower().replace(", ", ",+")
    options = ["-o", "/tmp/batches", "--off-cpu", "-e", "page-faults", "--", "ls", "/"]
    sampler.run("setpriv", f"--bounding-set={capabilities}", *sampler.entrypoint, *options)


def tarball():
    """The whole loop with the tarball's sampler, in a root that has no library"""
    machine = Machine("tarball").create(like=Machine("image-server"))
    machine.install("busybox-static", *USERS_TOOLS)
    machine.run("tar -tf /shared/packages/*-library-sources.tar | grep -E '/(glibc|glib2.0|elfutils)_.*orig'")
    machine.run(f"{LOOP} tarball /shared/inside/sample_by_tarball.sh", offline=True)


def kubernetes():
    """The manifests, against a real API server from conda-forge"""
    programs = conda_prefix("kubernetes-server", "kubernetes-client", "etcd") / "bin"
    command = in_new_network(SHARED / "inside/kubernetes.sh", SOURCE / "deploy/kubernetes")
    print(run(*command, env={"PATH": f"{programs}:{os.environ['PATH']}"}).stdout)


def debian13():
    """./dev build on Debian 13"""
    machine = Machine("debian13", "trixie").create()
    machine.install("git")
    machine.run(f"{CLONE}; ./dev build")
    machine.run(SAMPLE_WITH_BUILD, offline=True)


def aarch64():
    """The cross-build of docs/operating.md, and its sampler in qemu"""
    commands = re.search(r"\n\n(    dpkg --add-architecture.*?)\n\n", (SOURCE / "docs/operating.md").read_text(), re.DOTALL)[1]
    machine = Machine("aarch64").create(like=Machine("readme"))
    machine.run(f"{UPDATE}\n{commands}")
    machine.install("cpio", "qemu-system-arm", "qemu-user")
    machine.run("/shared/inside/aarch64.sh ~/anneal/build/aarch64")


def test():
    """The README's second command, in a fresh clone"""
    Machine("readme").run(f"{CLONE}; ./dev test")


def share_checkout():
    for directory in REPOSITORY, SHARED / "inside":
        shutil.rmtree(directory, ignore_errors=True)
    run("git", "clone", "--bare", SOURCE, REPOSITORY)
    shutil.copytree(SOURCE / "tests/deploy/inside", SHARED / "inside")
    shutil.copy(SOURCE / "tests/service/program.c", SHARED / "inside")


def main(names):
    every = demo, install, package, units, images, tarball, kubernetes, debian13, aarch64, test
    proofs = {proof.__name__: proof for proof in every}
    if not set(names) <= set(proofs):
        sys.exit("\n".join([__doc__, "", *(f"  {name:11} {proof.__doc__}" for name, proof in proofs.items())]))
    share_checkout()
    for name in names or proofs:
        print(f"== {name}: {proofs[name].__doc__}", flush=True)
        proofs[name]()
        print(f"== {name}: passed", flush=True)
    print(f"The machines stay in {HOME}, which can be deleted.")


if __name__ == "__main__":
    main(sys.argv[1:])
