"""perf.data and `perf script` text, in every form that perf writes them, give the same profile."""

import shutil
import struct
import unittest

from conversion import FOR_PROFILING, INTERPRETER, OWN_FUNCTIONS, ConversionTest, parse_llvm_text
from harness import ANNEAL, run
from recordings import ROUND, PerfEvent, Process, Walker, build_id, build_id_record, counts_text, record

PIE_BIAS = 0x55D0C0DE0000


class BranchRecordTest(ConversionTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        # lld does not align code to pages, and its own build-ids have 8 bytes.
        cls.binary = cls.build("interpreter", "clang-19", *FOR_PROFILING, "-fuse-ld=lld-19", INTERPRETER)
        cls.other = cls.build("other", "clang-19", *FOR_PROFILING, "-O1", "-fuse-ld=lld-19", INTERPRETER)
        cls.process = Process(cls.binary, bias=PIE_BIAS)
        cls.traces = Walker(cls.binary, OWN_FUNCTIONS).traces(400)
        cls.text = cls.process.mapping_line() + "".join(map(cls.process.sample_line, cls.traces))
        script = ["--perfscript", cls.write("oracle.txt", cls.text)]
        profile = run("llvm-profgen-19", "--binary", cls.binary, *script, "--format=text", "-o", "-").stdout
        cls.expected = parse_llvm_text(profile)

    def check(self, content, *flags):
        self.assertEqual(self.numbers(self.write("recording", content), self.binary, *flags), self.expected)

    def samples(self, event, traces=None, process=None, start=10):
        return b"".join(
            event.sample(process or self.process, trace, start + i) for i, trace in enumerate(traces or self.traces)
        )

    def data(self, event=PerfEvent(), **mapping):
        return event.mapping(self.process, 1, **mapping) + self.samples(event)

    def test_text(self):
        self.assertGreater(len(self.expected), 50)
        self.check(self.text)

    def test_text_as_users_save_it(self):
        self.check(self.text.replace("\n", "\r\n"))
        self.check("\ufeff" + self.text)
        self.check("My recording\n# captured on a Tuesday\n\n" + self.text.replace("\n", "\n\n"))
        self.check(self.text.rstrip())
        self.assertIn(
            "CR alone", self.refusal(self.write("cr", self.text.replace("\n", "\r")), "--binary", self.binary)
        )
        self.assertIn("UTF-16", self.refusal(self.write("wide", self.text.encode("utf-16")), "--binary", self.binary))

    def test_text_that_perf_prints(self):
        for event in PerfEvent(), PerfEvent(call_chains=True):
            recording = self.write("perf.data", event.file(self.data(event)))
            for fields in "ip,brstack", "pid,ip,brstack", "comm,pid,tid,time,period,event,ip,sym,dso,brstack":
                with self.subTest(fields=fields, event=event):
                    self.check(run("perf", "script", "-i", recording, "--show-mmap-events", "-F", fields).stdout)

    def test_text_without_mappings(self):
        self.check("".join(map(Process(self.binary).sample_line, self.traces)))
        lines = self.write("pie.txt", "".join(map(self.process.sample_line, self.traces)))
        self.assertRegex(self.refusal(lines, "--binary", self.binary), "400 samples.*--show-mmap-events")

    def test_old_and_new_perf(self):
        for event in PerfEvent(attr_size=80), PerfEvent(attr_size=144, hardware_index=True, call_chains=True):
            for old in False, True:
                self.check(event.file(self.data(event, old=old)))
                self.check(event.pipe(self.data(event, old=old)))

    def test_standard_input_and_output(self):
        command = [ANNEAL, "convert", "-", "--binary", self.binary, "--format", "llvm-text", "-o", "-"]
        piped = run(*command, input=PerfEvent().pipe(self.data()), text=False)
        self.assertEqual(parse_llvm_text(piped.stdout.decode()), self.expected)

    def test_compressed(self):
        stream = run("zstd", input=self.data(), text=False).stdout
        pieces = [stream[start : start + 1000] for start in range(0, len(stream), 1000)]
        self.assertGreater(len(pieces), 2)
        self.check(PerfEvent().file(b"".join(struct.pack("<IHH", 81, 0, 8 + len(piece)) + piece for piece in pieces)))
        self.check(PerfEvent().pipe(b"".join(record(83, struct.pack("<Q", len(piece)) + piece) for piece in pieces)))

    def test_build_ids_find_a_renamed_binary_and_refuse_another_build(self):
        short = self.work / "short"
        run("clang-19", *FOR_PROFILING, "-fuse-ld=lld-19", "-Wl,--build-id=fast", INTERPRETER, "-o", short)
        identity, event = build_id(short), PerfEvent()
        self.assertEqual(len(identity), 8)
        process = Process(shutil.copy(short, self.work / "deployed"), bias=PIE_BIAS)
        traces = Walker(short, OWN_FUNCTIONS).traces(400)
        expected = self.numbers(self.write("short.counts", counts_text(traces)), short)
        samples = self.samples(event, traces, process)
        data = event.mapping(process, 1) + samples
        for content in (
            event.file(data, build_id_record(process.binary, identity)),
            event.file(data, build_id_record(process.binary, identity, padded=True)),
            event.pipe(build_id_record(process.binary, identity) + data),
            event.file(event.mapping(process, 1, identity=identity) + samples),
        ):
            recording = self.write("perf.data", content)
            self.assertEqual(self.numbers(recording, short), expected)
            self.assertRegex(self.refusal(recording, "--binary", self.other), f"400 in .*deployed.*{identity.hex()}")

    def test_without_build_ids_the_name_and_the_code_must_fit(self):
        recording = self.write("perf.data", PerfEvent().file(self.data()))
        renamed = shutil.copy(self.binary, self.work / "renamed")
        self.assertIn(f"400 in {self.binary}", self.refusal(recording, "--binary", renamed))
        self.assertEqual(self.numbers(recording, renamed, "--profiled_binary_name=interpreter"), self.expected)
        complaint = self.refusal(recording, "--binary", self.other, "--profiled-binary-name=interpreter")
        self.assertIn("do not fit this build's code", complaint)

    def test_processes_under_aslr_that_fork_and_exec(self):
        event, first = PerfEvent(), self.process
        second, child = Process(self.binary, 200, PIE_BIAS + 0x1000), Process(self.binary, 300, PIE_BIAS)
        replaced = Process(self.other, 300, PIE_BIAS)
        early = event.mapping(first, 1) + self.samples(event, self.traces[:100], first)
        early += self.samples(event, self.traces[100:200], second, 200)
        early += self.samples(event, self.traces[200:], child, 400) + self.samples(event, self.traces, replaced, 1000)
        # Another CPU's buffer is written out a round later, with what happened before those samples.
        late = event.mapping(second, 150) + event.other(7, struct.pack("<IIIIQ", 300, 100, 300, 100, 350), 300, 350)
        late += event.other(3, struct.pack("<II8s", 300, 300, b"other"), 300, 900, 0x2002) + event.mapping(
            replaced, 901
        )
        recording = event.file(early + ROUND + late + ROUND)
        self.check(recording)
        only_second = self.numbers(self.write("second.counts", counts_text(self.traces[100:200])), self.binary)
        self.assertEqual(self.numbers(self.write("perf.data", recording), self.binary, "--pid=200"), only_second)

    def test_a_cut_file_gives_what_it_holds(self):
        event, last = PerfEvent(), self.traces[-1]
        data = self.data() + event.sample(self.process, last, 999)
        unfinished = bytearray(event.file(self.data()))
        unfinished[48:56] = bytes(8)  # the size of the data, which perf writes last
        cut_text = self.text + self.process.sample_line(last)[:26]
        for content in event.file(data)[:-9], event.pipe(data)[:-9], unfinished, cut_text:
            command = [
                ANNEAL,
                "convert",
                self.write("cut", content),
                "--binary",
                self.binary,
                "--format=text",
                "-o",
                "-",
            ]
            result = run(*command)
            self.assertIn("cut off", result.stderr)
            self.assertEqual(parse_llvm_text(result.stdout)["step", "head"], self.expected["step", "head"])

    def test_files_that_yield_nothing(self):
        for content, cause in (
            (b"", "is empty"),
            (self.binary.read_bytes(), "not a recording"),
            (b"hello\n", "holds no samples"),
            (PerfEvent().file(ROUND), "holds no samples"),
            (PerfEvent().file(self.data())[:120], "header"),
        ):
            self.assertIn(cause, self.refusal(self.write("nothing", content), "--binary", self.binary))
        self.assertIn("cannot open", self.refusal(self.work / "absent", "--binary", self.binary))
        self.assertIn("directory", self.refusal(self.work, "--binary", self.binary))

    def test_flags_of_the_other_converters(self):
        data, text = self.write("perf.data", PerfEvent().file(self.data())), self.write("perf.txt", self.text)
        raw, out, debug, stripped = (self.work / name for name in ("raw", "out", "debug", "stripped/interpreter"))
        stripped.parent.mkdir()
        run("objcopy", "--only-keep-debug", self.binary, debug)
        run("strip", self.binary, "-o", stripped)
        run("llvm-profgen-19", "--binary", self.binary, "--perfscript", text, "--skip-symbolization", "-o", raw)
        for flags in (
            [f"--binary={self.binary}", f"--perfdata={data}", f"--output={out}", "--format=extbinary"],
            ["-binary", stripped, "-debug-binary", debug, "-perfscript", text, "-ignore-stack-samples", "-o", out],
            [f"--binary={self.binary}", f"--unsymbolized-profile={raw}", f"--output={out}"],
            [f"--binary={self.binary}", f"--profile={data}", f"--out={out}", "--profiler=perf", "--use_lbr=true"],
        ):
            run(ANNEAL, "convert", *flags)
            self.assertEqual(
                parse_llvm_text(run("llvm-profdata-19", "merge", "--sample", "--text", out).stdout), self.expected
            )
            out.unlink()

    def test_the_order_of_inputs_does_not_matter(self):
        event = PerfEvent()
        parts = self.traces[:150], self.traces[150:]
        a, b = (
            self.write(f"part{len(part)}", event.file(event.mapping(self.process, 1) + self.samples(event, part)))
            for part in parts
        )
        self.assertEqual(
            self.convert(a, self.binary, "llvm", b).read_bytes(), self.convert(b, self.binary, "llvm", a).read_bytes()
        )

    def test_misuse(self):
        text = self.write("perf.txt", self.text)
        self.assertIn(
            "did you mean 'llvm-text'", self.refusal(text, "--binary", self.binary, "--format=lvm-txt", status=2)
        )
        self.assertIn("use the format llvm", self.refusal(text, "--binary", self.binary, "--format=gcc13"))
        self.assertIn("--binary is missing", self.refusal(text, status=2))
        self.assertIn("destroy", run(ANNEAL, "convert", text, "--binary", self.binary, "-o", text, check=False).stderr)
        self.assertEqual(text.read_text(), self.text)


class RealPerfTest(ConversionTest):
    """Timer samples from perf itself, of two processes at once."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.binary = cls.build("interpreter", "clang-19", *FOR_PROFILING, INTERPRETER)

    def record(self, *flags):
        path = self.work / "perf.data"
        command = ["perf", "record", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-c", "100000", *flags]
        with open(path if "-" in flags else "/dev/null", "wb") as output:
            script = f"{self.binary} 2000000 & {self.binary} 2000000; wait"
            result = run(*command, "sh", "-c", script, cwd=self.work, stdout=output, check=False)
        if result.returncode:
            self.skipTest(f"perf cannot record here: {result.stderr}")
        return path

    def test_every_mode_gives_the_samples_that_perf_reports(self):
        for flags in [], ["-z"], ["--buildid-mmap", "-g"], ["-o", "-"], ["-e", "page-faults:u"]:
            with self.subTest(flags=flags):
                recording = self.record(*flags)
                script = run("perf", "script", "-i", recording, "-G", "-F", "event,ip,sym,dso").stdout
                samples = [
                    line.split()[2] for line in script.splitlines() if str(self.binary) in line and "cpu-clock" in line
                ]
                result = run(ANNEAL, "convert", recording, "--binary", self.binary, "--format=text", "-o", "-")
                self.assertIn(f"from {len(samples)} samples, 0 of them", result.stderr)
                numbers = parse_llvm_text(result.stdout)
                total = sum(count for key, count in numbers.items() if key[1:] == ("total",))
                # A rare sample in the PLT or the start-up code is in the binary, but in no profile.
                own = [name for name in samples if name in OWN_FUNCTIONS.split("|")]
                for name in "step", "scramble", "local_sum":
                    self.assertAlmostEqual(numbers[name, "total"] / total, own.count(name) / len(own), delta=0.01)
                    self.assertGreater(numbers[name, "head"], 0)

    def test_default_text_gives_the_same_shares(self):
        recording = self.record()
        text = self.write("perf.txt", run("perf", "script", "-i", recording, "--show-mmap-events").stdout)
        from_data, from_text = self.numbers(recording, self.binary), self.numbers(text, self.binary)
        ratios = [from_text[name, "total"] / from_data[name, "total"] for name in ("step", "scramble", "local_sum")]
        self.assertAlmostEqual(min(ratios), max(ratios), delta=0.01)


if __name__ == "__main__":
    unittest.main()
