#!/usr/bin/env python3
"""Shows that the daemon can be left running. Run it as an ordinary user. It exits 1 at the first broken promise."""

import argparse
import contextlib
import ctypes
import http.client
import itertools
import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PATIENCE = 180
WEB_SERVER = Path(__file__).resolve().parents[2] / "examples/web/server.py"


class Broken(Exception):
    pass


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise Broken(complaint)


def wait_until_none(faults: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while found := faults():
        require(time.monotonic() < deadline, f"{what}: {found}")
        time.sleep(0.05)


def free_ports(count: int) -> list[int]:
    """Below the range from which the kernel gives ports to clients, or one might take a port while it is down."""
    lowest_ephemeral = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
    ports: list[int] = []
    for port in random.SystemRandom().sample(range(1024, lowest_ephemeral), count + 100):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            ports.append(port)
    require(len(ports) >= count, "too few ports are free")
    return ports[:count]


def answers(port: int) -> bool:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
        try:
            connection.request("GET", "/")
            return b"Hello" in connection.getresponse().read()
        except (OSError, http.client.HTTPException):
            return False


def descendants(ancestor: int) -> set[int]:
    """Live ones only."""
    children: dict[int, list[int]] = {}
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            state, parent = (path / "stat").read_bytes().rpartition(b")")[2].split()[:2]
            if state != b"Z":
                children.setdefault(int(parent), []).append(int(path.name))
    found, unseen = set(), [ancestor]
    while unseen:
        born = children.get(unseen.pop(), [])
        found.update(born)
        unseen += born
    return found


def adopt_orphans() -> None:
    """What a killed daemon leaves then stays a descendant of this process, where it can be counted."""
    set_child_subreaper = 36
    require(ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0) == 0, "cannot become a subreaper")


def leftovers() -> list[str]:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    names = []
    for pid in descendants(os.getpid()):
        with contextlib.suppress(OSError):
            names.append(f"{pid} {Path(f'/proc/{pid}/comm').read_text().strip()}")
    return names


@dataclass
class Footprint:
    descriptors: int
    threads: int
    private_kib: int

    def __str__(self) -> str:
        return f"{self.descriptors} descriptors, {self.threads} threads, {self.private_kib} KiB of private memory"


class Daemon:
    def __init__(self, prefix: Path, root: Path, systemd: bool) -> None:
        self.prefix, self.root = prefix, root
        self.socket, self.state, self.project = root / "control.sock", root / "state", root / "project"
        for folder in (self.project, root / "home", root / "run"):
            folder.mkdir(mode=0o700)
        runtime = os.environ["XDG_RUNTIME_DIR"] if systemd else str(root / "run")
        self.environment = {"HOME": str(root / "home"), "PATH": os.environ["PATH"], "XDG_RUNTIME_DIR": runtime}
        if "SANDBOXD_RUNTIME" in os.environ:
            self.environment["SANDBOXD_RUNTIME"] = os.environ["SANDBOXD_RUNTIME"]
        self.process: subprocess.Popen[bytes] | None = None

    def start(self, *flags: str, wait: bool = True) -> None:
        command = [str(self.prefix / "bin/sandboxd"), "--socket", str(self.socket), "--state-dir", str(self.state)]
        with open(self.root / "log", "ab") as log:
            self.process = subprocess.Popen([*command, "--ready-fd", "1", *flags], env=self.environment,
                                            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log)
        require(not wait or self.process.stdout and self.process.stdout.read(1), "the daemon did not start")

    def end(self, kill: bool = False) -> None:
        if process := self.process:
            self.process = None
            with process:
                require(process.poll() is None, f"the daemon had ended by itself, with {process.returncode}")
                process.kill() if kill else process.terminate()
            require(kill or process.returncode == 0, f"the daemon exited with {process.returncode}")

    def call(self, method: str, **params: object) -> Any:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(self.socket))
            connection.settimeout(PATIENCE)
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            connection.sendall(json.dumps(request).encode() + b"\n")
            with connection.makefile("rb") as lines:
                messages = (json.loads(line) for line in lines if line.endswith(b"\n"))
                response = next((message for message in messages if "id" in message), None)
        if response is None:
            raise ConnectionResetError("the daemon went away")
        require("result" in response, f"{method} failed: {response.get('error')}")
        return response["result"]

    def ctl(self, *words: str) -> "subprocess.CompletedProcess[str]":
        return subprocess.run([str(self.prefix / "bin/sandboxctl"), "--socket", str(self.socket), *words],
                              env=self.environment, cwd=self.project, stdin=subprocess.DEVNULL, capture_output=True,
                              text=True, timeout=PATIENCE)

    def write_service(self, name: str, port: int) -> str:
        folder = self.root / name
        folder.mkdir(exist_ok=True)
        (folder / "server.py").write_bytes(WEB_SERVER.read_bytes())
        (folder / "service.json").write_text(json.dumps({
            "id": name, "command": "python3", "entrypoint": "server.py", "policy": "service-isolated", "port": port,
            "publish": "proxy", "healthPath": "/health"}))
        return str(folder)

    def verify(self) -> int:
        report = self.call("evidence.verify")
        require(report["ok"], f"the ledger does not verify: {report}")
        return int(report["records"])

    def footprint(self) -> Footprint:
        assert self.process
        proc = Path(f"/proc/{self.process.pid}")
        status = dict(line.split(":", 1) for line in (proc / "status").read_text().splitlines())
        return Footprint(len(os.listdir(proc / "fd")), int(status["Threads"]), int(status["RssAnon"].split()[0]))

    def footprint_at_rest(self) -> Footprint:
        """Once every sandbox, the prepared ones too, is gone. It takes the least, since closing takes a moment."""
        assert self.process
        pid = self.process.pid
        wait_until_none(lambda: descendants(pid), "processes are left")
        samples = []
        for _ in range(10):
            time.sleep(0.2)
            samples.append(self.footprint())
        return min(samples, key=lambda sample: (sample.descriptors, sample.private_kib))


def crash_under_load(daemon: Daemon, delay: float, clients: int, visitor: str) -> list[str]:
    """Kills it amid runs and the ups and downs of a service. Gives the ids of the runs that had returned."""
    returned: list[str] = []
    killed = threading.Event()

    def run(script: str) -> None:
        result = daemon.call("run", command=["sh", "-c", script], cwd=str(daemon.project))
        returned.append(result["runId"])
        require(result["exitCode"] == 0, f"a run failed: {result['errors']}")

    def visit() -> None:
        daemon.call("service.up", service=visitor)
        daemon.call("service.down", ids=["visitor"])

    def repeat(action: Callable[[], None]) -> None:
        try:
            while True:
                action()
        except (OSError, Broken):
            if not killed.is_set():
                raise

    actions = [visit, lambda: run("(setsid sleep 1000 &); sleep 1000"), *[lambda: run("echo done")] * clients]
    with ThreadPoolExecutor(len(actions)) as threads:
        loads = [threads.submit(repeat, action) for action in actions]
        time.sleep(delay)
        killed.set()
        daemon.end(kill=True)
    for load in loads:
        load.result()
    return returned


def stray_files(daemon: Daemon) -> list[str]:
    kept = (".json", ".log", ".log.1")
    services = [path for path in (daemon.state / "services").iterdir() if not path.name.endswith(kept)]
    others = [path for path in daemon.state.glob("*/*") if path.parent.name != "services"]
    return [str(path) for path in [*services, *others, *daemon.project.iterdir()]]


def crashes(daemon: Daemon, options: argparse.Namespace) -> None:
    moments = random.Random(options.seed)
    *ports, visitors_port = free_ports(options.services + 1)
    daemon.start()
    for number, port in enumerate(ports):
        daemon.call("service.up", service=daemon.write_service(f"web-{number}", port))
    visitor = daemon.write_service("visitor", visitors_port)
    daemon.call("service.up", service=visitor)
    total = 0
    for number in range(1, options.rounds + 1):
        returned = crash_under_load(daemon, moments.uniform(0, options.longest), options.clients, visitor)
        if moments.random() < 0.25:  # and once more, while it recovers
            daemon.start(wait=False)
            time.sleep(moments.uniform(0, 0.2))
            daemon.end(kill=True)
        wait_until_none(leftovers, "processes outlived the daemon")
        daemon.start()
        for run_id in returned:
            require(daemon.call("evidence.show", id=run_id)["status"] == "completed", f"run {run_id} lost its end")
        wait_until_none(lambda: [port for port in ports if not answers(port)], "services did not return")
        daemon.call("service.down", ids=["visitor"])
        wait_until_none(lambda: stray_files(daemon), "files are left")
        total += len(returned)
        print(f"round {number}: {len(returned)} runs had returned; {daemon.verify()} records verify", flush=True)
    require(total, "no run ever returned, so nothing was shown; raise --longest")
    print(f"{options.rounds} crashes lost none of {total} runs")


def serve_load(daemon: Daemon, runs: int, at_once: int, ports: list[int]) -> None:
    def run(number: int) -> None:
        outcome = daemon.ctl("run", "-q", "--", "echo", str(number))
        require((outcome.returncode, outcome.stdout) == (0, f"{number}\n"), f"a run failed: {outcome}")

    def bring_up(folder: str) -> None:
        daemon.call("service.up", service=folder)

    folders = [daemon.write_service(f"web-{number}", port) for number, port in enumerate(ports)]
    began = time.monotonic()
    with ThreadPoolExecutor(at_once) as threads:
        list(threads.map(run, range(runs)))
        ran = time.monotonic()
        list(threads.map(bring_up, folders))
        up = time.monotonic()
        require(all(threads.map(answers, itertools.chain(*[ports] * 5))), "a service did not answer")
    print(f"{runs} runs in {ran - began:.1f} s; {len(ports)} services up in {up - ran:.1f} s: {daemon.footprint()}")
    daemon.call("service.down", all=True)


def load(daemon: Daemon, options: argparse.Namespace) -> None:
    ports = free_ports(options.services)
    daemon.start()
    print(f"at its start: {daemon.footprint_at_rest()}")
    # Threads, caches and the heap grow once, with the first burst. A leak is what grows after it.
    warm_runs = 2 * options.at_once
    serve_load(daemon, warm_runs, options.at_once, ports)
    before = daemon.footprint_at_rest()
    print(f"before: {before}", flush=True)
    serve_load(daemon, options.runs, options.at_once, ports)
    after = daemon.footprint_at_rest()
    print(f"after: {after}")
    require(daemon.verify() == warm_runs + options.runs + 2 * len(ports), "the ledger lacks records, or has too many")
    require(after.descriptors <= before.descriptors, "the daemon has more descriptors")
    # A burst starts as many workers as it needs, and they leave once they have been idle for a while.
    wait_until_none(lambda: max(0, daemon.footprint().threads - before.threads), "threads are left")
    require(after.private_kib <= before.private_kib + options.slack_kib, "the daemon's memory has grown")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="a build directory or an installation")
    parser.add_argument("--systemd", action="store_true", help="let the daemon use your systemd user manager")
    parts = parser.add_subparsers(required=True)
    defaults = argparse.ArgumentDefaultsHelpFormatter
    part = parts.add_parser("crashes", help="kill -9 at random moments under load", formatter_class=defaults)
    part.set_defaults(part=crashes)
    part.add_argument("--rounds", type=int, default=200, help="how many times")
    part.add_argument("--clients", type=int, default=8, help="clients that run commands")
    part.add_argument("--services", type=int, default=3, help="services that must return")
    part.add_argument("--longest", type=float, default=2, help="the most seconds of load before a kill")
    part.add_argument("--seed", type=int, default=0, help="for the moments")
    part = parts.add_parser("load", help="many runs and services, which must leave no trace", formatter_class=defaults)
    part.set_defaults(part=load)
    part.add_argument("--runs", type=int, default=10000, help="runs in all")
    part.add_argument("--at-once", type=int, default=64, help="runs at a time")
    part.add_argument("--services", type=int, default=100, help="services at once")
    part.add_argument("--slack-kib", type=int, default=4096, help="growth that caches and the allocator may explain")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    adopt_orphans()
    with tempfile.TemporaryDirectory(prefix="sandboxd-soak-") as root:
        daemon = Daemon(options.prefix.resolve(), Path(root), options.systemd)
        try:
            options.part(daemon, options)
            daemon.end()
            wait_until_none(leftovers, "processes outlived the daemon")
        except (Broken, OSError, subprocess.TimeoutExpired) as fault:
            log = (daemon.root / "log").read_text().splitlines()[-20:]
            print(*log, f"soak: {fault}", sep="\n", file=sys.stderr)
            return 1
        finally:
            with contextlib.suppress(Broken):
                daemon.end(kill=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
