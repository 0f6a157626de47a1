"""Tries a model's shell commands on the current project until a check passes.

    agent.py CHECK

Each line of stdin is one attempt, and each line of stdout is the JSON feedback for it. An attempt starts from the
project as it is, in an overlay. Those that fail are discarded, and the first that passes is left for your review.
"""

import json
import os
import socket
import sys
from typing import Any


class Daemon:
    def __init__(self, connection: socket.socket) -> None:
        self.lines = connection.makefile("rw", encoding="utf-8")

    def call(self, method: str, **params: object) -> Any:
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=self.lines, flush=True)
        for message in map(json.loads, self.lines):
            if "error" in message:
                sys.exit(f"{method}: {message['error']['message']}")
            if "result" in message:  # anything else is a notification
                return message["result"]
        sys.exit(f"{method}: the daemon closed the connection")


def attempt(daemon: Daemon, command: str, check: str) -> bool:
    run = daemon.call("run", policy="dev", cwd=os.getcwd(), timeoutSeconds=60,
                      command=["sh", "-c", 'sh -c "$1" && sh -c "$2"', "attempt", command, check])
    passed: bool = run["exitCode"] == 0
    feedback = {key: run.get(key) for key in ("runId", "exitCode", "stdout", "stderr", "errors")}
    if any(pending["runId"] == run["runId"] for pending in daemon.call("changes.list")["pending"]):
        feedback["changed"] = [change["path"] for change in daemon.call("changes.diff", id=run["runId"])["changes"]]
        if passed:
            print(f"to keep it: sandboxctl changes apply {run['runId']}", file=sys.stderr)
        else:
            daemon.call("changes.discard", id=run["runId"])
    print(json.dumps(feedback), flush=True)
    return passed


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    path = os.environ.get("SANDBOXD_SOCKET") or os.path.expandvars("$XDG_RUNTIME_DIR/sandboxd/control.sock")
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(path)
        except OSError as error:
            sys.exit(f"no daemon at {path}: {error.strerror}; start sandboxd, or set SANDBOXD_SOCKET")
        daemon = Daemon(connection)
        if not any(attempt(daemon, line, sys.argv[1]) for line in sys.stdin if line.strip()):
            sys.exit("no attempt passed the check")


if __name__ == "__main__":
    main()
