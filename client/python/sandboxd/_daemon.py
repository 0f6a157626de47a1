"""Finds the daemon as `sandboxctl` does, and has `sandboxctl` start one if there is none. All of it blocks."""

import json
import os
import shutil
import socket
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

from ._errors import DaemonUnavailable
from ._wire import to_name


def _absolute_variable(name: str) -> Path | None:
    path = Path(os.environ.get(name, ""))
    return path if path.is_absolute() else None


def _usual_sockets() -> Iterator[str]:
    if runtime := _absolute_variable("XDG_RUNTIME_DIR"):
        yield str(runtime / "sandboxd/control.sock")
    # The daemon that holds the state directory notes "PID SOCKET" there.
    state = _absolute_variable("XDG_STATE_HOME") or Path(os.path.expanduser("~/.local/state"))
    try:
        noted = os.fsdecode((state / "sandboxd/daemon.lock").read_bytes()).partition(" ")[2]
    except OSError:
        return
    if noted:
        yield noted


def _connect_if_listening(path: str) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(None)
        # Through a descriptor, since the path may be longer than a socket's address.
        handle = os.open(path, os.O_PATH)
        try:
            connection.connect(f"/proc/self/fd/{handle}")
        finally:
            os.close(handle)
        _, owner, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    except OSError as error:
        connection.close()
        if isinstance(error, (FileNotFoundError, ConnectionRefusedError)):
            return None
        raise DaemonUnavailable(f"cannot connect to {path}: {error.strerror}; "
                                "check that this is the socket of a daemon of your own") from error
    if owner != os.geteuid():
        connection.close()
        raise DaemonUnavailable(f"the daemon at {path} belongs to user {owner}; use a socket of your own")
    return connection


def _start() -> str:
    """Returns the socket of the daemon that `sandboxctl` found or started."""
    program = shutil.which("sandboxctl") or shutil.which(os.path.expanduser("~/.local/bin/sandboxctl"))
    if not program:
        raise DaemonUnavailable("no daemon is running, and sandboxctl is not on PATH to start one; "
                                "install sandboxd, or name a daemon's socket in SANDBOXD_SOCKET")
    status = subprocess.run([program, "status", "--json"], stdin=subprocess.DEVNULL, capture_output=True)
    if status.returncode != 0:
        raise DaemonUnavailable(status.stderr.decode(errors="replace").strip())
    return to_name(json.loads(status.stdout)["daemon"]["socket"])


def connect(named: str | None) -> socket.socket:
    """To the daemon at `named`. Without one, to the user's own, which is started if need be."""
    for path in [named] if named else _usual_sockets():
        if connection := _connect_if_listening(path):
            return connection
    path = named or _start()
    if connection := _connect_if_listening(path):
        return connection
    raise DaemonUnavailable(f"no daemon listens at {path}; start one with: sandboxd --socket {path}, "
                            "or do without socket= and SANDBOXD_SOCKET")
