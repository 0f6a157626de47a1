"""What idle sandboxes cost: memory, wake-ups, and time for everyone else."""

import json
import re
import socket
import time
from functools import partial
from pathlib import Path

from rig import Daemon, Rig, interleave, report, timed, wait_until


def total(pattern: str, files: list[Path]) -> int:
    return sum(int(number) for file in files for number in re.findall(pattern, file.read_text(), re.MULTILINE))


def megabytes(pids: list[int]) -> float:
    return total(r"^Pss: +(\d+)", [Path(f"/proc/{pid}/smaps_rollup") for pid in pids]) / 1024


def children(pid: int) -> list[int]:
    return [int(child) for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()]


def fill(rig: Rig, daemon: Daemon, count: int) -> None:
    """Through the API, so that no client process is counted. They end with their connections."""
    request = {"jsonrpc": "2.0", "id": 1, "method": "run", "params": {"command": ["sleep", "3600"]}}
    for _ in range(count):
        connection = rig.enter_context(socket.socket(socket.AF_UNIX))
        connection.connect(daemon.ctl[-1])
        connection.sendall(json.dumps(request).encode() + b"\n")
    wait_until(lambda: [run["state"] for run in daemon.ask("status")["runs"]] == ["running"] * count, "sandboxes")


def memory(rig: Rig) -> None:
    daemon = rig.daemon("daemon", "--pool-size", "0")
    pid, seconds, count = daemon.process.pid, rig.count(20), 20
    for _ in range(rig.count(100)):
        timed(daemon.run("--", "true"))
    time.sleep(3)  # the ledger's last sync
    switches = partial(total, r"ctxt_switches:\s+(\d+)", list(Path(f"/proc/{pid}/task").glob("*/status")))
    before = switches()
    time.sleep(seconds)
    alone = megabytes([pid])
    print(f"\nidle daemon: {alone:.1f} MB PSS, {switches() - before} wake-ups in {seconds} s")

    fill(rig, daemon, count)
    spawners = children(pid)
    inits = [child for spawner in spawners for child in children(spawner)]
    print(f"each of {count} idle sandboxes: {megabytes(spawners + inits) / count:.2f} MB PSS in its "
          f"spawner and init, and {(megabytes([pid]) - alone) / count:.2f} MB in the daemon")


def scale(rig: Rig) -> None:
    daemons = {f"{count} live sandboxes": (rig.daemon(f"with-{count}"), count) for count in (20, rig.count(200))}
    for daemon, count in daemons.values():
        fill(rig, daemon, count)
    for title, words in {"`run -- true`": ["run", "-q", "--", "true"], "`status`": ["status"]}.items():
        contenders = {name: partial(timed, [*daemon.ctl, *words]) for name, (daemon, _) in daemons.items()}
        report(title, "ms", interleave(rig.count(100), 0.03, dict(contenders)), "20 live sandboxes")
