"""Calls native.work() from many kinds of place, and prints the interpreter's own traceback of each as JSON.

A function whose name ends in _via_c calls its callee through native.call()."""

import asyncio
import json
import os
import signal
import sys
import threading
import traceback

import native

seen = set()


def here():
    frames = traceback.walk_stack(sys._getframe(1))
    seen.add(tuple((getattr(f.f_code, "co_qualname", f.f_code.co_name), f.f_code.co_filename, line) for f, line in frames))


def leaf():
    native.work(here())


def plain():
    leaf()

    [leaf() for _ in range(1)]
    try:
        raise ValueError(
            leaf(),
        )
    except ValueError:
        leaf()


def inner_via_c():
    native.call(leaf)


def outer_via_c():
    native.call(lambda: inner_via_c())


def produce():
    yield leaf()


def generators():
    def delegate():
        yield from produce()

    for _ in delegate():
        pass
    list(produce())


class Shape:
    def __init__(self):
        leaf()

    @property
    def größe(self):
        return leaf()


def 面积():
    return Shape().größe


async def serve():
    await asyncio.sleep(0)
    leaf()


async def both():
    await asyncio.gather(serve(), serve())
    await serve()


def in_thread():
    thread = threading.Thread(target=outer_via_c)
    thread.start()
    thread.join()


def deep(levels=30):
    return deep(levels - 1) if levels else leaf()


class Path(str):
    """Its text is not stored in the object itself."""


# A long table of lines, with jumps in both directions, in a file whose name needs four bytes a character.
FAR = compile("x = 0\n" * 1500 + "\n" * 5000 + "native.work((here()," + "\n" * 300 + "x))", Path("/🐍/far.py"), "exec")


def everything():
    plain()
    outer_via_c()
    generators()
    面积()
    loop.run_until_complete(both())
    in_thread()
    deep()
    exec(FAR)
    signal.raise_signal(signal.SIGUSR1)
    native.lose_track(here())


def churn():
    """Each function is likely to get every address that the last one had."""
    for name in "odd_", "even":
        scope = {"native": native}
        exec(compile(f"def {name}():\n native.{name.strip('_')}()", f"<{name}>", "exec"), scope)
        scope.pop(name)()


def pong():
    return sum(n for n in range(3))


def ping_via_c():
    for _ in range(1000):
        native.call(pong)


def too_deep():
    sys.setrecursionlimit(4000)
    deep(600)
    deep(3000)


def forked():
    if pid := os.fork():
        os.waitpid(pid, 0)
    else:
        for _ in range(20):
            leaf()
        print(json.dumps(list(seen)), flush=True)
        os._exit(0)


def subinterpreter():
    native.in_subinterpreter("import native\ndef inner():\n for _ in range(100): native.work(0)\ninner()")


loop = asyncio.new_event_loop()
signal.signal(signal.SIGUSR1, lambda *_: leaf())
for _ in range(20):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
for scenario, seconds in zip(sys.argv[1::2], sys.argv[2::2]):
    end = sum(os.times()[:4]) + float(seconds)
    while sum(os.times()[:4]) < end:
        globals()[scenario]()
print(json.dumps(list(seen)))
