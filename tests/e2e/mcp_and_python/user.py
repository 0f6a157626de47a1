#!/usr/bin/env python3
"""Runs this folder's tests, each as a user with a home, a project and a daemon of their own.

    user.py BUILD_DIR [UNITTEST_ARGUMENT]...
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

SOURCE = Path(__file__).resolve().parents[3]
PATIENCE = 120
KEPT_VARIABLES = ("ASAN_", "UBSAN_", "LSAN_", "SANDBOXD_RUNTIME")


def eventually(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"never happened: {what}")
        time.sleep(0.02)


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True


class User(unittest.TestCase):
    """The first call starts the daemon, as it would for anybody."""

    maxDiff = None

    def setUp(self):
        root = tempfile.TemporaryDirectory(prefix="user.")
        self.addCleanup(root.cleanup)
        self.root = Path(root.name).resolve()
        self.home, self.project = self.root / "home", self.root / "home/project"
        self.project.mkdir(parents=True)
        (self.root / "run").mkdir(mode=0o700)
        environment = mock.patch.dict(os.environ, clear=True, values={
            **{name: value for name, value in os.environ.items() if name.startswith(KEPT_VARIABLES)},
            "HOME": str(self.home), "XDG_RUNTIME_DIR": str(self.root / "run"), "LANG": "C.UTF-8",
            "PATH": os.environ["SANDBOXD_TEST_PROGRAMS"] + ":/usr/local/bin:/usr/bin:/bin"})
        environment.start()
        self.addCleanup(environment.stop)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.project)
        self.addCleanup(self.stop_daemon)

    def stop_daemon(self):
        note = self.home / ".local/state/sandboxd/daemon.lock"
        for pid in map(int, note.read_text().split()[:1] if note.exists() else []):
            if not has_ended(pid):
                os.kill(pid, signal.SIGTERM)
                eventually(lambda: has_ended(pid), "the daemon's end")
            note.write_text("")

    def host(self, *words, **options):
        done = subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE * 2, **options)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def ask(self, *words):
        return json.loads(self.host("sandboxctl", "--json", *words))

    def sandboxes(self):
        return {sandbox["name"]: sandbox for sandbox in self.ask("list")["sandboxes"]}

    def pending(self, name):
        return [change["path"] for change in self.ask("changes", "diff", name)["changes"]]

    def commit(self):
        self.host("sh", "-ec", "git config --global user.name Test; git config --global user.email test@example.com;"
                               "git init -q -b main; git add -A; git commit -q --allow-empty -m first")


if __name__ == "__main__":
    if len(sys.argv) < 2 or os.getuid() == 0:
        sys.exit(__doc__ + "Run it as an ordinary user.")
    os.environ.update(SANDBOXD_TEST_PROGRAMS=os.path.abspath(sys.argv[1] + "/bin"),
                      PYTHONPATH=str(SOURCE / "client/python"))
    os.chdir(Path(__file__).parent)
    os.execv(sys.executable, [sys.executable, "-B", "-m", "unittest", "-v", *sys.argv[2:]])
