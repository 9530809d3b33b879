"""For check_lines: a line for each code object of some large modules, with its table and each instruction's line."""

import argparse
import dataclasses
import sys
import tarfile
import types

pending = [compile(open(module.__file__).read(), "", "exec") for module in (argparse, dataclasses, tarfile)]
while pending:
    code = pending.pop()
    pending += [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
    lines = [line or 0 for start, end, line in code.co_lines() for _ in range(start, end, 2)]
    print(sys.version_info.minor, code.co_firstlineno, len(code.co_linetable), *code.co_linetable, *lines)
