"""What a large ledger costs, against one a tenth of its size, and against its bare signatures."""

import ctypes
import json
import multiprocessing
import os
import socket
import subprocess
import time
from functools import partial

from rig import Daemon, Rig, interleave, report, timed

BATCH = 100


def fill(daemon: Daemon, records: int, params: dict[str, object] | None = None) -> None:
    """With refused runs, which have whole records and cost no sandbox."""
    refused = {"jsonrpc": "2.0", "id": 1, "method": "run", "params": params or {"command": []}}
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


def check_signatures(seals: list[tuple[bytes, bytes, bytes]]) -> None:
    verify = ctypes.CDLL("libsodium.so").crypto_sign_verify_detached
    verify.argtypes = [ctypes.c_char_p, ctypes.c_char_p, ctypes.c_ulonglong, ctypes.c_char_p]
    if any(verify(signature, digest, 64, key) for signature, digest, key in seals):
        raise SystemExit("a signature does not hold")


def bare_checks(seals: list[tuple[bytes, bytes, bytes]]) -> float:
    """Only libsodium's check of each signature, from memory, in a process for each core."""
    cores = len(os.sched_getaffinity(0))
    workers = [multiprocessing.get_context("fork").Process(target=check_signatures, args=(seals[core::cores],))
               for core in range(cores)]
    began = time.perf_counter()
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    if any(worker.exitcode for worker in workers):
        raise SystemExit("the bare checks failed")
    return (time.perf_counter() - began) * 1000


def verify(rig: Rig) -> None:
    daemon, records = rig.daemon("ledger"), rig.count(1000) * BATCH
    # The plan refuses a directory that is not there, so the record is nearly as large as a real run's.
    fill(daemon, records, {"command": ["true"], "cwd": str(rig.project), "workdir": "/missing"})
    export = rig.root / "export.jsonl"
    with export.open("wb") as lines:
        subprocess.run([*daemon.ctl, "evidence", "export"], stdout=lines, check=True)
    with export.open("rb") as lines:
        seals = [(bytes.fromhex(seal["signature"]["value"]), seal["evidenceSha256"].encode(),
                  bytes.fromhex(seal["signature"]["publicKey"]))
                 for seal in (json.loads(line)["integrity"] for line in lines)]
    command = [*daemon.ctl, "evidence", "verify", "--json"]
    samples = interleave(3, 0.1, {"bare signature checks": partial(bare_checks, seals),
                                  "the ledger": partial(timed, command),
                                  "an export": partial(timed, [*command, str(export)])})
    report(f"verify {records} records of {export.stat().st_size // records} B", "ms", samples, "bare signature checks")
