"""Python's frames on Debian 12's own kernel, 6.1, in qemu."""

import unittest
from pathlib import Path

from guest import Guest
from harness import SAMPLER, run
from python_checks import traceback_of
from runtime_case import RuntimeCase
from stack_file import COMPLETE, read_batches, stacks_of, total

PYTHON = Path("/usr/bin/python3.11")
BUSY = "import time\ndef busy():\n while time.process_time() < 4: [n for n in range(999)]\nbusy()"


class OldKernel(RuntimeCase):
    def test_python(self):
        guest = Guest(self.directory)
        guest.add_programs(SAMPLER, PYTHON)
        run("cp", "--parents", "-r", "/usr/lib/python3.11/encodings", "/usr/lib/python3.11/os.py", guest.root)
        guest.run(f"{SAMPLER} -g --branches off -F 200 -o /results/batches -- {PYTHON} -S -c '{BUSY}'")
        whole = [stack for stack in stacks_of(read_batches(guest.results / "batches")) if stack.end == COMPLETE]
        started = [stack for stack in whole if "<string>" in str(traceback_of(stack))]
        self.assertGreater(total(started), total(whole) / 2)
        self.assert_share(started, lambda s: traceback_of(s)[-2:] == (("busy", "<string>", 3), ("<module>", "<string>", 4)), 0.95)


unittest.main()
