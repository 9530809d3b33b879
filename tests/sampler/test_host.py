"""One sampler for many processes that it is not told of."""

import contextlib
import os
import shutil
import subprocess
import unittest

from harness import SAMPLER, run
from sampling import PROGRAMS, HostSampler, OwnCgroup, StacksCase, wait_until_idle
from server import wait_until
from stack_file import COMPLETE, NOT_LOADED, Native, build_id, names, read_batches, stacks_of, total

CONTAINER = "0123456789abcdef" * 4
CAPABILITIES = "+bpf,+perfmon,+syslog,+sys_ptrace,+dac_read_search,+checkpoint_restore"


class Host(StacksCase):
    def setUp(self):
        self.cgroup = self.enterContext(OwnCgroup())

    @contextlib.contextmanager
    def sampler(self, *options, **more):
        with HostSampler(self.cgroup, "-F", 999, "--cpu-budget", 100, "-o", self.output, *options, **more) as sampler, sampler.in_turns():
            yield sampler

    def leaves(self, service) -> set[str]:
        """The build-ids of the test's own programs that were running."""
        leaves = [stack.frames[0] for stack in stacks_of(read_batches(self.output), service=service) if stack.frames]
        return {leaf.build_id for leaf in leaves if isinstance(leaf, Native) and leaf.path.startswith(str(self.directory))}

    def test_services_labels_and_telemetry(self):
        long_name = shutil.copy(self.subject, self.directory / "a-name-of-more-than-fifteen")
        with self.sampler("--label", "zone=west"):
            run(self.subject, "burn", 50)
            run(*self.cgroup.command(self.subject, "burn", 100, inside="system.slice/shop@2.service"))
            run(*self.cgroup.command(long_name, "burn", 100, inside=f"docker.service/docker-{CONTAINER}.scope"))
        batches = {batch.service: batch for batch in read_batches(self.output)}
        self.assertEqual(batches.keys() - {"sh"}, {"", "shop", "a-name-of-more-than-fifteen"})
        self.assertEqual(batches["shop"].labels, {"zone": "west", "cgroup": f"{self.cgroup.path}/system.slice/shop@2.service"})
        self.assertEqual(batches["a-name-of-more-than-fifteen"].labels["container"], CONTAINER[:12])
        self.assertAlmostEqual(total(batches["shop"].events["cpu"], "value") / 1e6, 100, delta=40)
        self.assertTrue(any("ranges" in binary["counts"][0] for binary in batches["shop"].message["binaries"]))
        self.assertGreater(batches[""].telemetry["cpu_busy"], 0)
        self.assertIn("cpu_steal", batches[""].telemetry)
        self.assertIn(batches[""].message["cpu_model"][0], run("lscpu").stdout)

    def test_a_build_of_many_short_processes(self):
        script = f"seq 60 | xargs -P 4 -I N gcc -O2 -S {PROGRAMS / 'plugin.c'} -o {self.directory}/N.s"
        with self.sampler():
            run(*self.cgroup.command("sh", "-c", script))
        stacks = stacks_of(read_batches(self.output), service="cc1")
        loaded = total(stack for stack in stacks if stack.end != NOT_LOADED)
        self.assertGreater(total(stack for stack in stacks if stack.end == COMPLETE), max(0.97 * loaded, 0.7 * total(stacks)))
        compiler = {frame.build_id for s in stacks for frame in s.frames if isinstance(frame, Native) and frame.path.endswith("/cc1")}
        self.assertEqual(compiler, {build_id(run("gcc", "-print-prog-name=cc1").stdout.strip())})

    def test_one_path_for_several_files(self):
        """Overwritten in place, replaced, and hidden by a mount in another namespace."""
        builds = [self.compile(f"{n}/same", f"-Wl,--build-id=0x{n:040}") for n in range(1, 5)]
        path = builds[0]
        expected = [build_id(build) for build in builds]
        with self.sampler():
            run(*self.cgroup.command(path, "burn", 150, inside="first.service"))
            shutil.copyfile(builds[1], path)
            run(*self.cgroup.command(path, "burn", 150, inside="overwritten.service"))
            builds[2].rename(path)
            run(*self.cgroup.command(path, "burn", 150, inside="replaced.service"))
            script = f"mount --bind {builds[3].parent} {path.parent}; exec {path} burn 150"
            run(*self.cgroup.command("unshare", "--mount", "--pid", "--fork", "sh", "-c", script, inside="hidden.service"))
        self.assertEqual([self.leaves(name) for name in ("first", "overwritten", "replaced", "hidden")], [{one} for one in expected])

    def test_one_pid_for_several_programs(self):
        """The sampler shares the namespace in which the pid is handed out again, and the programs their addresses."""
        builds = [self.compile(f"reused{n}", "-no-pie", f"-Wl,--build-id=0x{n:040}") for n in (1, 2)]
        script = "".join(f"echo 99 > /proc/sys/kernel/ns_last_pid; {build} burn 150 & echo $!; wait $!; " for build in builds * 2)
        sample = [SAMPLER, "-g", "-F", 999, "-o", self.output, "--", self.in_turns, "sh", "-c", script]
        self.assertEqual(run("unshare", "--pid", "--fork", "--mount-proc", *sample).stdout.split(), ["100"] * 4)
        for build in builds:
            own = [s for s in stacks_of(read_batches(self.output)) if names(s, build)[:1] == ["burn"]]
            self.assertEqual({frame.build_id for s in own for frame in s.frames if "reused" in frame.path}, {build_id(build)})
            self.assertAlmostEqual(total(own, "value") / 1e6, 300, delta=120)

    def test_the_documented_capabilities_are_enough(self):
        self.directory.chmod(0o777)
        self.output.unlink(missing_ok=True)
        private = self.compile("private/stacks")
        private.parent.chmod(0o700)
        as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", f"--inh-caps={CAPABILITIES}", f"--ambient-caps={CAPABILITIES}"]
        with self.sampler("--off-cpu", program=[*as_nobody, SAMPLER], env=os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}):
            run(*self.cgroup.command(private, "waits", 100))
        stacks = stacks_of(read_batches(self.output), "off-cpu")
        self.output.unlink()
        self.assertTrue([s for s in stacks if "do_nanosleep" in s.kernel and names(s, private) == ["waits", "outer", "main", "_start"]])

    def test_a_kill_leaves_nothing_loaded(self):
        with self.sampler("--off-cpu") as sampler:
            objects = sampler.bpf_objects()
            sampler.process.kill()
        self.assertGreater(len(objects), 10)
        for kind, number in objects:
            wait_until(lambda: run("/usr/sbin/bpftool", kind, "show", "id", number, check=False).returncode, f"{kind} {number} to go")

    def test_over_its_budget_it_slows_down_and_still_weighs_rightly(self):
        hz = 18924  # whose period, times 256, keeps out of step with the scheduler's tick
        with self.sampler("-F", hz, "--cpu-budget", 0.0001) as sampler, subprocess.Popen(self.cgroup.command(self.subject, "waits", 60000)) as busy:
            wait_until(lambda: "every rate is now divided by 256" in sampler.log, "the throttle")
            busy.kill()
            wait_until_idle(sampler.process.pid)
            run(*self.cgroup.command(self.subject, "burn", 1000, inside="later.service"))
        stacks = stacks_of(read_batches(self.output), service="later")
        self.assertEqual(total(stacks, "value"), total(stacks) * 256 * (10**9 // hz))
        self.assertAlmostEqual(total(stacks, "value") / 1e6, 1000, delta=500)  # 74 samples, give or take 9 at most

    def test_check(self):
        said = run(SAMPLER, "--label", "before=check", "check", env={"ANNEAL_TOKEN": ""}).stdout
        self.assertIn("yes  sampling, with user and kernel stacks\n", said)
        self.assertRegex(said, r"no   the server\n.*\n +to get it: set ANNEAL_TOKEN")
        refused = run("setpriv", "--bounding-set=-all", SAMPLER, "check", check=False, env={"PATH": os.environ["PATH"], "ASAN_OPTIONS": "detect_leaks=0"})
        self.assertEqual(refused.returncode, 1)
        self.assertRegex(refused.stdout, r"no   sampling.*\n.*\n +to get it: .*CAP_BPF")


unittest.main()
