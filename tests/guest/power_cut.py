"""The guest's half of power-cut."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

FILES = 300
MOMENTS = ("copying", "replacing", "ended")
WORK = f"""
for n in $(seq {FILES}); do echo new $n >f$n; echo added $n >g$n; done
mv moved renamed; rm gone; git add f1; git commit -qm inside
"""
HOST = {f"f{n}": f"old {n}\n" for n in range(1, FILES + 1)} | {"moved": "moved\n", "gone": "gone\n"}
WORKLOAD = ({f"f{n}": f"new {n}\n" for n in range(1, FILES + 1)} | {"renamed": "moved\n"}
            | {f"g{n}": f"added {n}\n" for n in range(1, FILES + 1)})


class Scene:
    """A project and a daemon on one disk."""

    def __init__(self, number: int) -> None:
        self.disk = Path(f"/data/{number}")
        self.project = self.disk / "project"
        self.project.mkdir(exist_ok=True)
        socket = f"{os.environ['XDG_RUNTIME_DIR']}/{number}/socket"
        self.ctl = [f"{sys.argv[1]}/sandboxctl", "--socket", socket]
        self.daemon = subprocess.Popen([f"{sys.argv[1]}/sandboxd", "--socket", socket, "--log-level", "warn",
                                        "--state-dir", self.disk / "state", "--ready-fd", "1"], stdout=subprocess.PIPE)
        assert self.daemon.stdout and self.daemon.stdout.read(1)

    def call(self, *words: str) -> str:
        return subprocess.run(words, cwd=self.project, check=True, stdout=subprocess.PIPE, text=True).stdout

    def files(self) -> dict[str, str]:
        return {path.name: path.read_text() for path in self.project.iterdir() if path.name != ".git"}

    def holds(self, files: dict[str, str], subject: str) -> bool:
        self.call("git", "fsck", "--strict")
        return self.files() == files and self.call("git", "log", "-1", "--format=%s") == subject + "\n"

    def prepare(self) -> None:
        for name, text in HOST.items():
            (self.project / name).write_text(text)
        self.call("sh", "-ec", "git init -q -b main; git add moved; git commit -qm host; sync")
        self.call(*self.ctl, "run", "-q", "-p", "dev", "--", "sh", "-ec", WORK)

    def apply_until(self, moment: str) -> None:
        client = subprocess.Popen([*self.ctl, "changes", "apply", "last"])
        reached = {"copying": lambda: any(name.startswith(".sandboxd-") for name in os.listdir(self.project)),
                   "replacing": lambda: (self.project / "f2").read_text() != HOST["f2"],
                   "ended": lambda: client.poll() == 0}[moment]
        while not reached():
            assert client.poll() in (None, 0)
        self.daemon.send_signal(signal.SIGSTOP)
        assert moment == "ended" or client.poll() is None, "the apply was too quick"
        if moment != "ended":
            # The worst case: the journal has the new names, and nothing else is written.
            with open(self.disk / "journal", "w") as file:
                os.fsync(file.fileno())

    def check(self, moment: str) -> None:
        pending = "runId" in self.call(*self.ctl, "changes", "list", "--json")
        files = self.files()
        assert all(text in (HOST.get(name), WORKLOAD.get(name)) for name, text in files.items()), "a file is damaged"
        print(f"{moment}: {sum(WORKLOAD.get(name) == text for name, text in files.items())} files had been applied")
        assert pending == (moment != "ended")
        if pending:
            self.call(*self.ctl, "changes", "apply", "last")
        assert self.holds(WORKLOAD, "inside")
        run = json.loads(self.call(*self.ctl, "evidence", "show", "last", "--json"))
        self.call(*self.ctl, "changes", "undo", run["runId"])
        assert self.holds(HOST, "host")
        self.call(*self.ctl, "changes", "apply", "last")
        assert self.holds(WORKLOAD, "inside")
        print(f"{moment}: nothing was lost")


def main() -> None:
    (Path.home() / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.test\n")
    scenes = [Scene(number) for number in range(len(MOMENTS))]
    if sys.argv[2] == "after":
        for scene, moment in zip(scenes, MOMENTS):
            scene.check(moment)
        return
    for scene in scenes:
        scene.prepare()
    for scene, moment in zip(scenes, MOMENTS):
        scene.apply_until(moment)
    print("cut")
    time.sleep(600)


if __name__ == "__main__":
    main()
