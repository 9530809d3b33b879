"""Debian 12's own kernel, 6.1, in qemu. It also has a real device, whose every read qemu logs."""

import re
import unittest

from batch_file import Recording
from guest import Guest
from harness import SAMPLER
from sampling import SamplerCase

SCRIPT = """
device=$(dirname $(grep -l 0x11e8 /sys/bus/pci/devices/*/device))
echo 1 > $device/enable
{sampler} --branches lookahead -F 500 -o /results/plain -- {subject} plain 2000
{sampler} --branches lookahead -F 500 -o /results/device -- {subject} device 1000 $device/resource0
"""


class OldKernel(SamplerCase):
    def test_it_traces_and_never_reads_a_device(self):
        guest, log = Guest(self.directory), self.directory / "device reads"
        guest.add_programs(SAMPLER, self.subject)
        options = ["-device", "edu", "-trace", "memory_region_ops_read", "-D", log]
        console = guest.run(SCRIPT.format(sampler=SAMPLER, subject=self.subject), *options)
        self.assertRegex(console, r"Linux 6\.1\.")

        self.assert_three_to_one(Recording(guest.results / "plain"), self.subject)
        self.assertGreater(Recording(guest.results / "device").trace_ends()["skipped: the process maps device memory"], 0)
        with open(log) as lines:
            self.assertEqual(sum("edu-mmio" in line for line in lines), int(re.search(r"reads (\d+)", console)[1]))


unittest.main()
