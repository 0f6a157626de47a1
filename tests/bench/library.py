"""What the Python library adds to a command."""

import asyncio
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rig import Rig, interleave, report

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "client/python"))
import sandboxd  # noqa: E402

PEER = "subprocess.run, capturing"


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def against_subprocess(rig: Rig) -> None:
    socket = rig.daemon("library").ctl[-1]
    box = rig.enter_context(sandboxd.Sandbox(socket=socket))
    loop = asyncio.new_event_loop()
    rig.callback(loop.close)
    same = loop.run_until_complete(sandboxd.AsyncSandbox(name=box.name, socket=socket))
    rig.callback(lambda: loop.run_until_complete(same.close()))
    contenders: dict[str, Callable[[], object]] = {
        PEER: lambda: subprocess.run(["true"], capture_output=True, text=True, check=True),
        "subprocess.run": lambda: subprocess.run(["true"], check=True),
        "Sandbox.exec": lambda: box.exec(["true"], check=True),
        "AsyncSandbox.exec": lambda: loop.run_until_complete(same.exec(["true"], check=True))}
    samples = interleave(rig.count(500), 0.005,
                         {name: partial(milliseconds, work) for name, work in contenders.items()})
    report("one `true` from Python", "ms", samples, PEER)
