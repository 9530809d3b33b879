"""Carries out a Dockerfile's stages in machines, for want of a Docker engine."""

import json
import re
import shlex
import shutil
from dataclasses import dataclass, field

from harness import SOURCE, run
from machine import Machine


@dataclass
class Image:
    machine: Machine
    variables: list = field(default_factory=list)
    user: str = "0:0"
    entrypoint: list = field(default_factory=list)

    def run(self, *command):
        uid, gid = self.user.split(":")
        as_user = ["setpriv", f"--reuid={uid}", f"--regid={gid}", "--clear-groups", "--no-new-privs"]
        self.machine.run("cd /; " + shlex.join([*as_user, "env", *self.variables, *command]), offline=True)


def steps_of(stage):
    text = (SOURCE / "deploy/Dockerfile").read_text().replace("\\\n", "")
    body = re.search(rf"^FROM debian:12-slim AS {stage}\n(.*?)(?=^FROM|\Z)", text, re.MULTILINE | re.DOTALL)[1]
    return [line.split(" ", 1) for line in body.splitlines() if line and not line.startswith("#")]


def build(stage, context):
    image = Image(Machine(f"image-{stage}").create())
    root = image.machine.root
    for instruction, text in steps_of(stage):
        match instruction, text.split():
            case "RUN", _:
                image.machine.run(shlex.join(["sh", "-c", f"cd /; {text}"]))
            case "COPY", [".", target]:
                run("git", "clone", context, root / target[1:])
            case "COPY", ["--from=build", pattern, target]:
                shutil.copy(next(Machine("image-build").root.glob(pattern[1:])), root / target[1:])
            case "ENV", variables:
                image.variables += variables
            case "USER", [user]:
                image.user = user
            case "ENTRYPOINT", _:
                image.entrypoint = json.loads(text)
            case "VOLUME" | "EXPOSE", _:
                pass
            case _:
                raise SystemExit(f"cannot carry out {instruction} {text}")
    return image
