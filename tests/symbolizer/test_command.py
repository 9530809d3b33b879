"""`anneal symbolize` as a stand-in for llvm-symbolizer and addr2line, and its cache."""

import json
import shutil
import subprocess
import unittest

from fixtures import PROGRAMS, SymbolizerTest, as_input, code_addresses, symbols
from harness import ANNEAL


class StandIn(SymbolizerTest):
    def setUp(self):
        super().setUp()
        self.binary = self.build("clang++-19", "-g", "-fdebug-info-for-profiling", sources=[PROGRAMS / "shapes.cc"])
        self.main = symbols(self.binary)["main"].start

    def link_as(self, name):
        (self.directory / name).symlink_to(ANNEAL)
        return self.directory / name

    def assert_same_lines(self, ours, expected):
        self.assert_answers(range(len(expected.splitlines())), ours.splitlines(), expected.splitlines())

    def test_llvm_symbolizer_s_flags(self):
        requests = as_input(
            [0, *code_addresses(self.binary)]
        ) + f"{self.main}\nnonsense\nCODE {self.main:#X}\n".replace("0X", "0x")
        for flags in [
            "-f -i -C",
            "-a",
            "-ap",
            "--no-inlines",
            "--no-demangle",
            "--functions=none",
            "--inlining=false -demangle=false",
            "--output-style=GNU",
            "--output-style=GNU --no-inlines -p",
        ]:
            with self.subTest(flags=flags):
                expected = self.run_here("llvm-symbolizer-19", f"--obj={self.binary}", *flags.split(), input=requests)
                ours = self.symbolize(f"--obj={self.binary}", *flags.split(), input=requests)
                self.assert_same_lines(ours.stdout, expected.stdout)

    def test_json(self):
        """llvm-symbolizer can leave StartFileName empty for DWARF 5, and the index has no inlined call's StartAddress."""

        def comparable(answer):
            for frame in answer.get("Symbol", [])[:-1]:
                frame["StartAddress"] = ""
            return answer

        binary = self.build("clang++-19", "-gdwarf-4", name='a "b"', sources=[PROGRAMS / "shapes.cc"])
        flags, requests = ["-e", binary, "--output-style=JSON"], as_input(code_addresses(binary)) + "a\\é\nDATA 0x1\n"
        ours, expected = self.symbolize(*flags, input=requests), self.run_here(
            "llvm-symbolizer-19", *flags, input=requests
        )
        for our_line, line in zip(ours.stdout.splitlines(), expected.stdout.splitlines(), strict=True):
            self.assertEqual(json.loads(our_line), comparable(json.loads(line)))
        self.assertEqual(
            self.symbolize(*flags, "0x1", "2").stdout, self.run_here("llvm-symbolizer-19", *flags, "0x1", "2").stdout
        )

    def test_addr2line_s_flags(self):
        binary = self.build("gcc", "-gdwarf-4", "-O1", name="a.out")
        requests = (
            "".join(f"{address:x}\n" for name in ["work", "helper"] for address in symbols(binary)[name]) + "0\n,\n"
        )
        link = self.link_as("addr2line")
        for flags in ["", "-f", "-Cfe a.out", "-a -i -f -e a.out", "-afips", "-ip"]:
            with self.subTest(flags=flags):
                expected = self.run_here("addr2line", *flags.split(), input=requests).stdout
                self.assert_same_lines(self.run_here(link, *flags.split(), input=requests).stdout, expected)
                self.assert_same_lines(self.symbolize("--addr2line", *flags.split(), input=requests).stdout, expected)

    def test_each_line_is_answered_before_the_next_is_read(self):
        expected = self.llvm(self.binary, [self.main])[0] + "\n\n"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0, "env": self.environment}
        with subprocess.Popen([ANNEAL, "symbolize", "-e", self.binary], **pipes) as process:
            for _ in range(3):
                for byte in f"{self.main:#x}\n".encode():
                    process.stdin.write(bytes([byte]))
                self.assertEqual(process.stdout.read(65536).decode(), expected)
        self.assertEqual(process.returncode, 0)

    def test_address_sanitizer_can_use_it(self):
        (self.directory / "bug.c").write_text(
            "#include <stdlib.h>\nstatic inline int peek(int *p) { return p[4]; }\nint main(void) { int *volatile p = malloc(4); return peek(p); }\n"
        )
        binary = self.build("clang-19", "-g", "-fsanitize=address", name="bug", sources=["bug.c"])
        settings = self.environment | {"ASAN_SYMBOLIZER_PATH": str(self.link_as("llvm-symbolizer"))}
        report = self.run_here(binary, env=settings, check=False).stderr
        self.assertRegex(report, r"#0 \w+ in peek \S+/bug.c:2:41\n +#1 \w+ in main \S+/bug.c:3:")
        self.assertTrue(any((self.directory / "cache/anneal/indexes").iterdir()))

    def test_a_file_that_is_gone_does_not_end_the_conversation(self):
        result = self.symbolize(input=f'CODE "gone" 0x1\n{self.binary} {self.main:#x}\n')
        self.assertEqual(result.stdout.split("\n\n"), ["??\n??:0:0", *self.llvm(self.binary, [self.main])])
        self.assertIn("cannot open gone", result.stderr)

    def test_addresses_as_editors_save_them(self):
        clean = as_input([self.main, self.main + 9])
        expected = self.symbolize("-e", self.binary, input=clean).stdout.encode()
        for text in [
            "\ufeff" + clean,
            clean.replace("\n", "\r\n"),
            clean.replace("\n", "\r"),
            clean.upper(),
            clean.strip(),
            clean.replace("\n", " \t\n"),
        ]:
            self.assertEqual(self.symbolize("-e", self.binary, input=text.encode(), text=False).stdout, expected)

    def test_the_front_program_loads_no_network_library(self):
        loaded = self.run_here("ldd", ANNEAL).stdout
        self.assertIn("libdw", loaded)
        self.assertNotRegex(loaded, "libcurl|libpq|libmicrohttpd|libdebuginfod")

    def test_mistakes_are_explained(self):
        binary = ["-e", self.binary]
        for arguments, text, status, saying in [
            ([], b"0x1\n", 2, "give --binary FILE"),
            (["-e", PROGRAMS / "main.c"], b"", 1, "main.c: not an ELF file"),
            ([*binary, "--output-style=XML"], b"", 2, "no output style 'XML'"),
            ([*binary, "--build-id=ab"], b"", 2, "exclude each other"),
            (binary, "0x1\n".encode("utf-16"), 1, "UTF-16"),
            (binary, b"1" * 100000, 1, "longer than 16384 bytes"),
            (binary, b"0x1\n" * 9000 + b"11a0\n", 0, "write 0x before hexadecimal"),
            (binary, b"0x1\n\n", 0, "leave out empty lines"),
        ]:
            with self.subTest(saying=saying):
                result = self.symbolize(*arguments, input=text, text=False, check=False)
                self.assertEqual(result.returncode, status)
                self.assertIn(saying, result.stderr.decode())


class Cache(SymbolizerTest):
    def cached(self):
        return list((self.directory / "cache/anneal/indexes").iterdir())

    def test_an_index_is_made_once_and_replaced_with_its_binary(self):
        binary = self.build("gcc", "-g")
        self.assert_like_llvm(binary)
        [first] = self.cached()
        inode = first.stat().st_ino
        self.assert_like_llvm(binary)
        self.assertEqual([path.stat().st_ino for path in self.cached()], [inode])

        shutil.copy(self.build("clang-19", "-g", name="next"), binary)
        self.assert_like_llvm(binary)
        self.assertNotIn(first, self.cached())

    def test_a_damaged_index_is_made_again(self):
        binary = self.build("gcc", "-g")
        self.assert_like_llvm(binary)
        [index] = self.cached()
        index.write_bytes(index.read_bytes()[:-8])
        self.assert_like_llvm(binary)

    def test_the_cache_is_bounded(self):
        self.assert_like_llvm(self.build("gcc", "-g"))
        with open(self.cached()[0].with_name("old"), "wb") as old:
            old.truncate(5 << 30)
        self.assert_like_llvm(self.build("gcc", "-g", name="next"))
        self.assertNotIn("old", [path.name for path in self.cached()])

    def test_it_works_with_nowhere_to_cache(self):
        (self.directory / "cache").touch()
        self.assert_like_llvm(self.build("gcc", "-g"))


if __name__ == "__main__":
    unittest.main()
