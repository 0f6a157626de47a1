"""How far past maxWorkspaceMb a workload gets on disk before the daemon ends it."""

import subprocess

from rig import Rig, report

# It prints how many bytes it has stored, counted as the daemon counts them.
WRITER = """
import itertools, os, sys
block = b"x" * (1 << 20)
if sys.argv[1] == "files":
    for count in itertools.count():
        os.close(os.open(str(count), os.O_CREAT))
        if count % 16 == 0:
            print(count * 2048, flush=True)
file = os.open("big", os.O_CREAT | os.O_WRONLY)
if sys.argv[1] == "deleted":
    os.unlink("big")
for count in itertools.count(1):
    os.write(file, block)
    print(count << 20, flush=True)
"""


def on_disk(rig: Rig) -> None:
    daemon = rig.daemon("overshoot")

    def stored(kind: str, limit: int) -> float:
        policy = rig.write("disk.yaml", "id: disk\nenforcement: {mode: best-effort}\n"
                           f"filesystem: {{project: overlay, storage: disk, maxWorkspaceMb: {limit}}}\n")
        ran = subprocess.run(daemon.run("-p", policy, "--timeout", "120", "--", "python3", "-c", WRITER, kind),
                             stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if ran.returncode != 137:
            raise SystemExit(f"the writer was not ended: {ran.stderr.decode()}")
        subprocess.run([*daemon.ctl, "changes", "discard", "--all"], check=True, capture_output=True)
        return int(ran.stdout.split()[-1]) / (1 << 20)

    for kind, title, full in (("big", "one big file", 1024), ("deleted", "a deleted file, held open", 1024),
                              ("files", "empty files", 128)):
        limit = rig.count(full)
        samples = {"stored": [stored(kind, limit) for _ in range(rig.count(5))], "maxWorkspaceMb": [float(limit)]}
        report(title, "MiB", samples, "maxWorkspaceMb")
