"""What the daemon's look at each rename costs in an overlay."""

import subprocess

from rig import Rig, interleave, report

# It prints the microseconds that one rename of a file takes.
RENAMER = """
import os, sys, time
count = int(sys.argv[1])
open("0", "w").close()
began = time.perf_counter()
for number in range(count):
    os.rename(str(number), str(number + 1))
print((time.perf_counter() - began) / count * 1e6)
os.unlink(str(count))
"""


def in_overlay(rig: Rig) -> None:
    daemon = rig.daemon("renames")

    def under(*flags: str) -> float:
        command = daemon.run("-p", "dev", *flags, "--", "python3", "-c", RENAMER, str(rig.count(5000)))
        return float(subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE).stdout)

    peer = "a writable project"
    samples = interleave(rig.count(5), 0.1, {"an overlay": under,
                                             peer: lambda: under("--set", "filesystem.project=writable")})
    report("one rename of a file", "microseconds", samples, peer)
