"""Tries a model's shell commands on the current project until a check passes.

    agent.py CHECK

Each line of stdin is one attempt, and each line of stdout is the JSON feedback for it. An attempt starts from the
project as it is, in an overlay. Those that fail are discarded, and the first that passes is left for your review.
"""

import json
import sys

import sandboxd


def attempt(command: str, check: str) -> bool:
    with sandboxd.Sandbox(policy="dev", cwd=".") as box:
        result = box.exec(["sh", "-c", 'sh -c "$1" && sh -c "$2"', "attempt", command, check], timeout=60)
        changed = [change.path for change in box.changes()]
        print(json.dumps({"runId": result.run_id, "exitCode": result.exit_code, "stdout": result.stdout,
                          "stderr": result.stderr, "errors": result.errors, "changed": changed}), flush=True)
        if result.exit_code == 0 and changed:
            box.keep = True
            print(f"to keep it: sandboxctl changes apply {box.name}", file=sys.stderr)
        return result.exit_code == 0


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        if not any(attempt(line, sys.argv[1]) for line in sys.stdin if line.strip()):
            sys.exit("no attempt passed the check")
    except sandboxd.Error as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
