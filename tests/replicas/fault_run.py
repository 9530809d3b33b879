"""Strikes a rig with a seeded series of faults under load, and checks after each what must still be true."""

import itertools
import json
import random
import time
from collections import Counter

from fault_load import NAME, Load
from fault_rig import HARMLESS, Rig
from stack_batches import read_folded

COLLECTED = ("batches/", "rollups/", "debug/", "profiles/")


class Checks:
    """Each raises AssertionError, and says which promise is broken."""

    def __init__(self, load: Load, patience: float):
        self.load, self.rig, self.patience = load, load.rig, patience
        self.chance = random.Random(load.seed)

    def fetch(self, method: str, path: str, replicas=None) -> bytes:
        attempt = lambda: self.load.ask(replicas or self.rig.queriers, self.chance, method, path)
        return self.load.insist(attempt, path, self.patience).data

    def recovered(self) -> None:
        for replica in self.rig.replicas:
            assert replica.process.poll() is None, f"no recovery: a replica ended by itself:\n{replica.log[-3000:]}"
            self.fetch("GET", "/readyz", [replica])
        before = len(self.load.acknowledged)
        self.load.insist(lambda: len(self.load.acknowledged) > before, "a new batch", self.patience)

    def stacks_counted_once(self, query: str = "") -> None:
        """Every batch has a stack of its own, so a loss cannot hide behind a repeat."""
        promised = dict(self.load.acknowledged)
        folded = self.fetch("GET", f"/v1/stacks?format=folded&since=6h{query}").decode()
        found = Counter()
        for stack, samples in read_folded(folded).items():
            found[stack.rpartition(";")[2]] += samples
        lost = promised.keys() - found.keys()
        wrong = {stack: samples for stack, samples in found.items() if samples != self.load.sent.get(stack)}
        assert not lost, f"lost: {sorted(lost)[:10]}"
        assert not wrong, f"not counted once: {dict(list(wrong.items())[:10])}"

    def totals_are_exact(self) -> None:
        total = sum(self.load.acknowledged.values())
        taken = json.loads(self.fetch("GET", "/v1/status"))["taken"]
        used = json.loads(self.fetch("GET", f"/v1/binaries/{NAME}"))["profile"]["used"]
        assert taken == used == total, f"not counted once: {total} acknowledged, {taken} taken, {used} in the profile"

    def files_are_kept(self) -> None:
        for digest, content in self.load.versions.items():
            assert self.fetch("GET", f"/v1/profiles/{NAME}/{digest}") == content, f"lost: version {digest}"
        for build in self.load.registered:
            assert self.fetch("GET", f"/buildid/{build.id}/executable") == build.path.read_bytes(), f"lost: build {build.id}"

    def jobs_are_done(self) -> None:
        """With no help but the leases running out and the pauses ending."""
        undone = """SELECT (SELECT count(*) FROM jobs WHERE failures > 0 OR queue <> 'chores' AND kind <> 'gains'
                            AND (lease IS NOT NULL OR run_at <= now()))
                         + (SELECT count(*) FROM pieces WHERE tier = 'batches' AND parent IS NULL AND at < unix_now())"""

        def is_done():
            if self.load.ends_leases:
                self.load.end_leases()
            return self.rig.sql(undone) == "0"

        self.load.insist(is_done, "the job queue", self.patience)

    def store_holds_what_rows_name(self) -> None:
        def differences():
            self.load.hurry(self.chance)
            time.sleep(0.5)
            used = set(self.rig.sql("SELECT key FROM used_blobs").split())
            stored = {key.rpartition("/")[0] if key.startswith("debug/") else key for key in self.rig.blobs.keys()}
            dropped = set(self.rig.sql("SELECT blob FROM dropped_blobs").split())
            missing = (used - stored) & set(self.rig.sql("SELECT key FROM used_blobs").split())
            assert not missing, f"lost: the blobs {sorted(missing)[:10]}"
            return {key for key in stored - used - dropped if key.startswith(COLLECTED)}

        self.load.insist(lambda: not differences(), "the collector", self.patience)


def run_faults(rig_type: type[Rig], count: int, seed: int, ends_leases=False, patience=120, sabotage=None, report=None) -> Counter:
    """Every kind of fault comes once before any comes again. Returns what happened, in numbers."""
    chance = random.Random(seed)
    with rig_type(chance) as rig, Load(rig, seed, ends_leases) as load:
        checks, kinds, slowest = Checks(load, patience), [*rig.faults(), load.cut_uploads], 0
        rounds = (chance.sample(kinds, len(kinds)) for _ in itertools.count())
        try:
            checks.recovered()
            if sabotage:
                sabotage(rig, load)
            for number, fault in enumerate(itertools.islice(itertools.chain.from_iterable(rounds), count), 1):
                load.counts[f"fault: {fault.__name__}"] += 1
                if report:
                    report(f"fault {number} of {count}: {fault.__name__}")
                for effect in fault():
                    time.sleep(chance.uniform(0.05, 0.5 if ends_leases else 1.5))
                    if effect == HARMLESS:
                        checks.recovered()
                mended = time.monotonic()
                checks.recovered()
                slowest = max(slowest, time.monotonic() - mended)
                checks.stacks_counted_once()
            load.finish()
            assert not load.broken, load.broken[0]
            checks.jobs_are_done()
            checks.store_holds_what_rows_name()
            checks.stacks_counted_once()
            checks.stacks_counted_once("&group_by=host")
            checks.totals_are_exact()
            checks.files_are_kept()
        except BaseException as error:
            load.broken.append("the test has failed")
            error.add_note(f"seed {seed}\n" + "\n".join(replica.log[-1500:] for replica in rig.replicas))
            raise
        load.counts["blobs collected"] = int(rig.sql("SELECT count(*) FROM garbage WHERE state = 'removed'"))
        load.counts["slowest recovery, ms"] = round(1000 * slowest)
        load.counts["batches acknowledged"], load.counts["samples"] = len(load.acknowledged), sum(load.acknowledged.values())
        load.counts["builds registered"] = len(load.registered)
        return load.counts
