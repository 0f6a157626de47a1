"""Run commands in rootless Linux sandboxes, and review what they changed.

    with sandboxd.Sandbox(policy="dev", cwd=".") as box:
        box.write_file("t.py", "print(6 * 7)")
        print(box.exec(["python3", "t.py"], timeout=10).stdout)

`AsyncSandbox` is the same for asyncio.
"""

from ._blocking import Sandbox, Stream
from ._errors import CallFailed, CommandFailed, DaemonUnavailable, Error, NotApplied
from ._results import Change, FileInfo, Output, Result
from ._sandbox import AsyncSandbox
from ._stream import AsyncStream

__version__ = "0.2.0"
__all__ = ["AsyncSandbox", "AsyncStream", "CallFailed", "Change", "CommandFailed", "DaemonUnavailable", "Error",
           "FileInfo", "NotApplied", "Output", "Result", "Sandbox", "Stream"]
