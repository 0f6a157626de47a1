"""What a large ledger costs, against one a tenth of its size."""

import json
import socket
from functools import partial

from rig import Daemon, Rig, interleave, report, timed

BATCH = 100


def fill(daemon: Daemon, records: int) -> None:
    """With refused runs, which have whole records and cost no sandbox."""
    refused = {"jsonrpc": "2.0", "id": 1, "method": "run", "params": {"command": []}}
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(daemon.ctl[-1])
        answers = connection.makefile("rb")
        for _ in range(records // BATCH):
            connection.sendall(json.dumps([refused] * BATCH).encode() + b"\n")
            answers.readline()


def growth(rig: Rig) -> None:
    daemons = {}
    for records in (rig.count(100) * BATCH, rig.count(1000) * BATCH):
        daemon = rig.daemon(f"with-{records}")
        fill(daemon, records)
        daemons[f"{daemon.ask('status')['ledger']['records']} records"] = daemon
    for command, rounds in {"run -q -- true": 50, "evidence list": 50, "evidence list --status completed": 50,
                            "evidence show last": 50, "evidence verify": 1}.items():
        contenders = {name: partial(timed, [*daemon.ctl, *command.split()]) for name, daemon in daemons.items()}
        report(f"`{command}`", "ms", interleave(rounds, 0.03, dict(contenders)), next(iter(daemons)))
