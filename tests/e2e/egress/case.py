"""A test with a daemon, a home directory and a project of its own."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from authority import system_authority

PROGRAMS = Path(os.environ["SANDBOXD_TEST_BUILD"], "bin")
WORKLOADS = Path(__file__).parent / "workloads"
DEADLINE = 240
URLLIB = "import sys, urllib.request as r\nfor url in sys.argv[1:]: print(r.urlopen(url).read().decode(), end='')"
FETCH = "(async () => { for (const url of process.argv.slice(1)) " \
        "process.stdout.write(await (await fetch(url)).text()) })()"
BUNDLE = "/etc/ssl/certs/ca-certificates.crt"


def needs(*programs):
    return unittest.skipUnless(all(map(shutil.which, programs)), "needs " + ", ".join(programs))


def attempts(record):
    return [(event["kind"], event["target"], event["allowed"]) for event in record["networkEvents"]]


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.resources = contextlib.ExitStack()
        self.addCleanup(self.resources.close)
        self.authority = system_authority()
        self.root = Path(tempfile.mkdtemp())
        self.home = self.root / "home"
        self.project = self.home / "project"
        self.policies = self.home / ".config/sandboxd/policies"
        for folder in (self.project, self.policies, self.root / "run"):
            folder.mkdir(mode=0o700, parents=True)
        self.environment = {**os.environ, "HOME": str(self.home), "XDG_RUNTIME_DIR": str(self.root / "run"),
                            "SANDBOXD_SOCKET": str(self.root / "run/control.sock")}

    def keep(self, resource):
        return self.resources.enter_context(resource)

    def start(self, command, **options):
        options.setdefault("env", self.environment)
        process = self.keep(subprocess.Popen(command, cwd=self.project, text=True, **options))
        self.resources.callback(process.terminate)
        return process

    def start_daemon(self, **variables):
        ready, tell = os.pipe()
        with open(self.root / "log", "a") as log, open(tell, "wb"):
            self.daemon = self.start(
                [PROGRAMS / "sandboxd", "--socket", self.environment["SANDBOXD_SOCKET"], "--state-dir",
                 self.root / "state", "--log-level", "debug", "--ready-fd", str(tell)],
                env={**self.environment, **variables}, stdout=log, stderr=log, pass_fds=[tell])
        with open(ready, "rb") as answer:
            self.assertTrue(answer.read(1), (self.root / "log").read_text())

    def stop_daemon(self):
        self.daemon.terminate()
        self.assertEqual(self.daemon.wait(DEADLINE), 0)

    def policy(self, extends="package-install", rest=None, **network):
        """Saves a policy, and gives its id. The tests' names lead to loopback, which takes allowPrivate."""
        (self.policies / "mine.json").write_text(json.dumps(
            {"id": "mine", "extends": extends, "network": {"allowPrivate": True, **network}, **(rest or {})}))
        return "mine"

    def workload(self, name):
        shutil.copy(WORKLOADS / name, self.project)
        return name

    def host(self, *command, status=0, cwd=None, **variables):
        """Runs a command outside any sandbox. A `status` of None accepts any."""
        done = subprocess.run(list(map(str, command)), cwd=cwd or self.project, env={**self.environment, **variables},
                              stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=DEADLINE)
        if status is not None:
            self.assertEqual(done.returncode, status, f"{command}\n{done.stdout}{done.stderr}")
        return done

    def ctl(self, *arguments, **options):
        return self.host(PROGRAMS / "sandboxctl", *arguments, **options)

    def inside(self, policy, *command, flags=(), **options):
        """Runs a command in a sandbox. The result's `record` is its evidence, as the ledger has it."""
        done = self.ctl("run", "-p", policy, *flags, "--", *command, **options)
        done.record = self.last_record()
        return done

    def start_ctl(self, *arguments):
        return self.start([PROGRAMS / "sandboxctl", *arguments], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)

    def start_inside(self, policy, *command, flags=()):
        return self.start([PROGRAMS / "sandboxctl", "run", "-q", "-p", policy, *flags, "--", *command],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def last_record(self):
        return json.loads(self.ctl("evidence", "show", "last", "--json").stdout)

    def records(self):
        return [json.loads(line) for line in self.ctl("evidence", "export").stdout.splitlines()]

    def assert_never_stored(self, secret):
        files = [self.root / "log", *(path for path in (self.root / "state").rglob("*") if path.is_file())]
        contents = {path: path.read_bytes() for path in files}
        run_id = self.records()[0]["runId"].encode()
        self.assertTrue(any(run_id in data for path, data in contents.items() if "ledger" in path.name))
        self.assertEqual([path for path, data in contents.items() if secret.encode() in data], [])
