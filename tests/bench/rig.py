"""The daemons, the peers and the arithmetic that every part shares."""

import contextlib
import json
import os
import shutil
import socket
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(what)
        time.sleep(0.05)


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def program(name: str) -> str:
    found = shutil.which(name, path="/usr/bin:/usr/sbin:/usr/local/bin")
    if not found:
        raise SystemExit(f"{name} is missing; install the peers with: scripts/install-packages bench")
    return found


@dataclass
class Daemon:
    ctl: list[str]
    process: "subprocess.Popen[bytes]"

    def ask(self, *words: str) -> Any:
        command = [*self.ctl, *words[:1], "--json", *words[1:]]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    def run(self, *words: str) -> list[str]:
        return [*self.ctl, "run", "-q", *words]


class Rig(contextlib.ExitStack):
    """Everything that it starts ends with it."""

    def __init__(self, prefix: Path, root: Path, scale: float) -> None:
        super().__init__()
        self.prefix, self.root, self.scale = prefix, root, scale
        self.project = self.folder("project")
        os.chdir(self.project)

    def folder(self, name: str) -> Path:
        (self.root / name).mkdir(exist_ok=True)
        return self.root / name

    def write(self, name: str, text: str) -> str:
        (self.root / name).write_text(text)
        return str(self.root / name)

    def count(self, full: int) -> int:
        return max(2, round(full * self.scale))

    def background(self, command: list[str], **options: Any) -> "subprocess.Popen[bytes]":
        process = self.enter_context(subprocess.Popen(command, stdin=subprocess.DEVNULL, **options))
        self.callback(process.terminate)
        return process

    def daemon(self, name: str, *flags: str, systemd: bool = False, prefix: Path | None = None,
               variables: dict[str, str] | None = None) -> Daemon:
        prefix = prefix or self.prefix
        home = self.folder(name)
        environment = {"HOME": str(home), "PATH": os.environ["PATH"], "XDG_RUNTIME_DIR": str(home), **(variables or {})}
        if systemd:
            environment["XDG_RUNTIME_DIR"] = os.environ["XDG_RUNTIME_DIR"]
        path = str(home / "control.sock")
        process = self.background([str(prefix / "bin/sandboxd"), "--socket", path, "--log-level", "warn",
                                   "--ready-fd", "1", *flags], env=environment, stdout=subprocess.PIPE)
        if not process.stdout or not process.stdout.read(1):
            raise SystemExit("the daemon did not start")
        return Daemon([str(prefix / "bin/sandboxctl"), "--socket", path], process)

    def bubblewrap(self, daemon: Daemon) -> list[str]:
        """Bare bubblewrap with the namespaces and the mounts of the default policy."""
        words = [program("bwrap"), "--unshare-all", "--unshare-user", "--new-session", "--die-with-parent",
                 "--proc", "/proc"]
        for name in ("/bin", "/sbin", "/lib", "/lib64"):
            if os.path.islink(name):
                words += ["--symlink", os.readlink(name), name]
        for mount in daemon.ask("plan", "--", "true")["mounts"]:
            inside, mode, host = mount["inside"], mount["mode"], mount.get("host")
            if mode == "made-up":
                words += ["--ro-bind", self.write("made-up", ""), inside]
            elif host:
                words += ["--dev-bind" if mode == "device" else "--ro-bind", host, inside]
            else:
                words += ["--tmpfs", inside]
        return [*words, "--chdir", str(self.project), "--"]


def timed(command: list[str]) -> float:
    """Milliseconds from the spawn to the exit."""
    streams = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1)]
    environment = dict(os.environb)
    began = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(command[0], command, environment, file_actions=streams), 0)
    elapsed = time.perf_counter() - began
    if status != 0:
        raise SystemExit(f"failed: {' '.join(command)}")
    return elapsed * 1000


def interleave(rounds: int, pause: float, contenders: dict[str, Callable[[], float]]) -> dict[str, list[float]]:
    """The first round only warms up. The order rotates, and the pause lets each one's tear-down finish."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    names = list(contenders)
    for turn in range(rounds + 1):
        for name in names[turn % len(names):] + names[:turn % len(names)]:
            time.sleep(pause)
            samples[name].append(contenders[name]())
    return {name: values[1:] for name, values in samples.items()}


def report(title: str, unit: str, samples: dict[str, list[float]], peer: str) -> None:
    base = statistics.median(samples[peer])
    print(f"\n{title + ', in ' + unit:<52}{'median':>10}{'p99':>10}{'ratio':>8}")
    for name, values in samples.items():
        median, high = statistics.median(values), sorted(values)[int(len(values) * 0.99)]
        print(f"  {name:<50}{median:>10.2f}{high:>10.2f}{median / base:>8.2f}")
