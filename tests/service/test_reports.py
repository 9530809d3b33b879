"""`anneal report`, and the gains that come of it. SciPy gives the expected intervals."""

import hashlib
import json
import math
import statistics
import unittest
from pathlib import Path

from fixtures import ServerTest
from harness import run
from scipy_oracle import welch_interval

FAST, SLOW = [1.00, 1.02, 0.99, 1.01, 0.97], [1.21, 1.19, 1.26, 1.18, 1.20]
DIGEST = "ab" * 32


class ReportTest(ServerTest):
    def report(self, text, *options, check=True):
        path = self.directory / "report"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        result = self.server.anneal("report", self.name, path, "--json", *options, check=check)
        return json.loads(result.stdout) if check else result

    def report_runs(self, release, runs, *options):
        return self.report("seconds\n" + "".join(f"{run}\n" for run in runs), "--release", release, *options)

    def gains(self, *options):
        return json.loads(self.server.anneal("gains", self.name, "--json", *options).stdout)

    def pairs(self, *options):
        return [(each["build"]["release"], each["base"]["release"], each["kind"]) for each in self.gains(*options)["comparisons"]]


class RealTools(ReportTest):
    def test_hyperfine(self):
        times = {}
        for release, rounds in ("1", 6_000_000), ("2", 300_000):
            build, path = self.registered("--release", release), self.directory / f"{release}.json"
            run("hyperfine", "-N", "--runs", 6, "--export-json", path, f"{build.path} day {rounds}")
            times[release] = json.loads(path.read_text())["results"][0]["times"]
            self.assertIn("6 runs", self.server.anneal("report", self.name, "--release", release, path).stdout)
        (comparison,) = self.gains()["comparisons"]
        for key, expected in welch_interval(times["1"], times["2"]).items():
            self.assertAlmostEqual(math.log1p(comparison[key]), math.log1p(expected), 5)
        self.assertEqual((comparison["source"], comparison["kind"]), ("benchmarks", "release"))

        both, summaries = self.directory / "both.json", self.directory / "both.csv"
        run("hyperfine", "-N", "--runs", 3, "--export-json", both, "--export-csv", summaries, "-n", "old", "true", "-n", "new", "true")
        self.assertEqual([each["name"] for each in self.report(both.read_text(), "--release", "3", "--only", "new")["benchmarks"]], ["new"])
        self.assertRefused(self.report(both.read_text(), "--release", "3", "--only", "nwe", check=False), "did you mean 'new'")
        self.assertRefused(self.report(summaries.read_text(), "--release", "3", check=False), "--export-json")
        run("hyperfine", "-i", "--runs", 2, "--export-json", both, "mkdir once", cwd=self.directory)
        self.assertRefused(self.report(both.read_text(), "--release", "3", check=False), "some runs of 'mkdir once' failed")
        quoted = json.dumps({"results": [{"command": "sort", "times": ["1.5", "1.6"]}]})
        self.assertRefused(self.report(quoted, "--release", "3", check=False), "a time of 'sort' is not a number")

    def test_a_file_that_times_several_builds_needs_a_choice(self):
        self.registered("--release", "1")
        timing = lambda *commands: json.dumps({"results": [{"command": command, "times": [1, 2]} for command in commands]})
        self.assertRefused(self.report(timing("./old -n", "./new -n"), "--release", "1", check=False), "several builds", "--only")
        self.assertEqual(len(self.report(timing("./old -n", "./new -n"), "--release", "1", "--only", "./new -n")["benchmarks"]), 1)
        for commands in ("./new small", "./new large"), ("small", "large"):
            self.assertEqual(len(self.report(timing(*commands), "--release", "1")["benchmarks"]), 2)

    def test_google_benchmark(self):
        self.registered()
        program = self.directory / "timed"
        run("g++", Path(__file__).with_name("timed.cc"), "-lbenchmark", "-o", program)

        def timed(rounds, *options):
            return run(program, "--benchmark_format=json", "--benchmark_min_time=0.002", *options, env={"ROUNDS": str(rounds)}).stdout

        outputs = [timed(rounds, "--benchmark_repetitions=4") for rounds in (9, 1)]
        for release, output in enumerate(outputs):
            self.assertEqual(self.report(output, "--release", release)["runs"], 8)
        results = self.gains()["comparisons"][0]["benchmarks"]["results"]
        for result, (clock, unit) in zip(results, [("cpu_time", 1e-9), ("real_time", 1e-6)], strict=True):
            base, build = ([each[clock] * unit for each in json.loads(output)["benchmarks"] if each["name"] == result["name"]] for output in outputs)
            self.assertAlmostEqual(result["base"] / statistics.geometric_mean(base), 1, 6)
            self.assertAlmostEqual(math.log1p(result["high"]), math.log1p(welch_interval(base, build)["high"]), 5)

        summaries = timed(1, "--benchmark_repetitions=2", "--benchmark_report_aggregates_only=true")
        self.assertRefused(self.report(summaries, "--release", "2", check=False), "only summaries")
        self.report(timed(1), "--release", "2")
        newest = self.gains()["comparisons"][0]
        self.assertEqual((newest["verdict"], newest["low"]), ("too_little_data", None))
        self.assertIn("--benchmark_repetitions", newest["benchmarks"]["note"])


class Tables(ReportTest):
    def read(self, text, *options):
        benchmarks = self.report(text, "--release", "4.2", *options)["benchmarks"]
        return {each["name"]: [round(run, 9) for run in each["runs"]] for each in benchmarks}

    def test_as_spreadsheets_save_them(self):
        self.registered()
        for text in [
            "benchmark,seconds\nsort,1.2345\nsort,0.5\nsum,2\nsum,3\n",
            "\ufeffBenchmark;Run;Time (ms)\r\nsort;1;1.234,5\r\nsort;2;500\r\n;;\r\nsum;1;2.000\r\nsum;2;3.000\r\nAverage;;1.683,6\r\n",
            'Nightly runs,,\nMade on,2027-01-02,\n,,\nTest,Date,time_us\nsort,1/2/27,"1,234,500"\n,1/2/27,"500,000"\nsum,1/2/27,2E+06\n,1/2/27,3e6\n',
            "sep=\t\n# a note\nDuration\tName\n1234.5 ms\tsort\n0.5s\tsort\nDuration\tName\n2 s\tsum\n\tsum\n3 s\tsum",
            "name,time （ms）\nsort,1\u00a0234.5\nsort\u00a0,５００\nsum,2000\nsum,3000\n",
            "release,query,value,unit\n4.1,sort,9,s\n4.2,sort,1234.5,ms\n4.2,sort,.5,s\n4.2,sum,2,s\n4.2,sum,0.05,min\n",
            "name,run,time\n-,-,ms\nsort,1,1234.5\nsort,2,500\nsum,1,2000\nsum,2,3000\n",
            "release,name,seconds\n4.1,sort,9\n,,8\n4.2,,1.2345\n,,0.5\n,sum,\n,,2\n,,3\n",
        ]:
            with self.subTest(text):
                self.assertEqual(self.read(text), {"sort": [1.2345, 0.5], "sum": [2, 3]})
        timed, mean = ({"name": name, "time_unit": "s", "cpu_time": 2} for name in ("sort", "sort_mean"))
        self.assertEqual(self.read(json.dumps({"benchmarks": [timed, mean | {"aggregate_name": "mean"}]})), {"sort": [2]})
        self.assertEqual(self.read("0,25\n1,5\n"), {"benchmark": [0.25, 1.5]})

    def test_what_is_doubtful_is_refused(self):
        self.registered()
        for text, phrase, options, runs in [
            ('name,seconds\na,"1,234"\n', "line 2: '1,234' may be a fraction or thousands", ["--decimal-mark", ","], [1.234]),
            ("name,wall time,cpu time\na,1,2\n", "--column", ["--column", "CPU time"], [2]),
            ("name,score\na,7\n", "--better", ["--better", "higher"], [7]),
            ("name,seconds\na,1\n\na,oops\n", "line 4: 'oops' is not a number", None, None),
            ("name,seconds\na,1,5\n", "more cells than the header", None, None),
            ("name,seconds\na,0\n", "cannot be compared", None, None),
            ("release,seconds\n1,2\n2,3\n", "but not this release", None, None),
            ("seconds\n1\n".encode("utf-16"), "CSV UTF-8", None, None),
            ('{"results": [', "damaged in line 1", None, None),
            ("", "is empty", None, None),
            ("name,seconds\n", "no runs", None, None),
            ("some\nwords\n", "neither JSON nor a table", None, None),
            ("seconds\nNaN\n1\n", "line 2: 'NaN' is not a number", None, None),
            ("seconds\n1\n#DIV/0!\n", "line 3: '#DIV/0!' is not a number", None, None),
            ("name,seconds\nSort,1\nsort,2\n", "line 3: 'Sort' and 'sort' may be one benchmark or two", None, None),
            ("seconds\n" + "1\n" * 200_001, "at most 200000 runs", None, None),
        ]:
            with self.subTest(text[:50]):
                self.assertRefused(self.report(text, "--release", "4.2", check=False), phrase)
                if options:
                    self.assertEqual(self.read(text, *options), {"a": runs})

    def test_a_rate_gains_by_rising(self):
        for release, runs in ("1", FAST), ("2", SLOW):
            self.registered("--release", release)
            self.report("Requests per second\n" + "\n".join(map(str, runs)), "--release", release)
        self.assertAlmostEqual(self.gains()["comparisons"][0]["low"], welch_interval(SLOW, FAST)["low"], 6)


class Releases(ReportTest):
    def test_only_the_same_revision_gives_a_pgo_gain(self):
        for release, revision, profile in [("unknown", "a", None), ("1", "a", DIGEST), ("2", "b", DIGEST), ("2-plain", "b", "none"), ("2b", "b", "cd" * 32)]:
            self.registered("--release", release, "--revision", revision, *(["--profile", profile] if profile else []))
            self.report_runs(release, SLOW if "plain" in release else FAST)
        expected = [("2b", "2-plain", "pgo"), ("2b", "2", "profile"), ("2", "2-plain", "pgo"), ("2", "1", "release"), ("1", "unknown", "release")]
        self.assertEqual(self.pairs(), expected)
        self.assertEqual(self.pairs("--release", "1", "--against", "2-plain"), [("1", "2-plain", "release")])
        self.assertIn("PGO gain: {gain:+.1%} ({low:+.1%} to {high:+.1%}), faster".format(**welch_interval(SLOW, FAST)), self.server.anneal("gains", self.name).stdout)
        self.assertRefused(self.refused("gains", self.name, "--against", "2-plian"), "did you mean '2-plain'")

    def test_a_neutral_profile_is_none(self):
        self.registered()
        self.assertIsNone(self.server.status(self.name)["builds"][0]["profile"])
        for format in "llvm", "llvm-text", "gcc12", "go":
            neutral = self.directory / format
            self.server.anneal("pull", self.name, "--allow-missing", "--format", format, "-o", neutral)
            self.registered("--profile", neutral)
            self.assertEqual(self.server.status(self.name)["builds"][0]["profile"], "none")

    def test_check_names_the_version_to_pin(self):
        plain = self.registered("--release", "0")
        versions = []
        for release, function in ("1", "day"), ("2", "night"):
            self.server.send(plain.batch({function: 5000}))
            self.server.anneal("pull", self.name, "--fresh", "-o", self.directory / release)
            versions.append(hashlib.sha256((self.directory / release).read_bytes()).hexdigest())
            self.registered("--release", release, "--revision", "a", "--profile", self.directory / release)
        self.report_runs("1", FAST)
        self.assertIn("too little data to judge 2", self.server.anneal("gains", self.name, "--check").stderr)
        self.assertRefused(self.refused("gains", self.name, "--require-data"), "too little data")

        slow = self.report_runs("2", SLOW)
        self.assertRefused(self.refused("gains", self.name, "--check"), "2 is 17.4% slower than 1", f"anneal pin {self.name} {versions[0][:12]}")
        self.assertEqual(self.gains()["check"]["pin"], versions[0])
        self.server.anneal("gains", self.name, "--check", "--tolerance", "20%")
        self.server.anneal("report", self.name, "--withdraw", slow["id"])
        self.report_runs("2", FAST[::-1])
        self.assertIn("no regression", self.server.anneal("gains", self.name, "--require-data").stderr)

    def test_which_build_a_report_is_of(self):
        plain = self.registered("--release", "1", "--revision", "a", "--profile", "none")
        optimized = self.registered("--release", "1", "--revision", "a", "--profile", DIGEST)
        self.assertRefused(self.report("1\n", "--release", "1", check=False), "several builds", "--binary")
        self.report_runs("1", SLOW, "--binary", plain.path)
        self.assertFalse(self.report_runs("1", FAST, "--build-id", optimized.id)["duplicate"])
        self.assertTrue(self.report_runs("1", FAST, "--build-id", optimized.id)["duplicate"])
        self.assertIsNone(self.report_runs("2", FAST)["build_id"])
        later = self.registered("--release", "2")
        change, gain = self.gains()["comparisons"]
        self.assertEqual((change["build"]["build_id"], change["base"]["build_id"], change["verdict"]), (later.id, optimized.id, "unclear"))
        self.assertEqual((gain["kind"], gain["benchmarks"]["results"][0]["runs"]), ("pgo", {"base": 5, "build": 5}))

    def test_sessions_are_the_units_once_there_are_three(self):
        for release, levels in ("1", SLOW), ("2", FAST):
            self.registered("--release", release)
            for level in levels:
                self.report_runs(release, [level * 1.001, level, level / 1.001])
        self.assertAlmostEqual(self.gains()["comparisons"][0]["low"], welch_interval(SLOW, FAST)["low"], 6)


if __name__ == "__main__":
    unittest.main()
