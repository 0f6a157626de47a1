"""What a sandbox costs to start, and to work in."""

import glob
import os
import subprocess
from functools import partial
from pathlib import Path

from peers import TYPED, crun, typed_bubblewrap
from rig import Rig, interleave, program, report, timed, wait_until

BARE = "bubblewrap, with our mounts"
ZLIB_EXAMPLES = "/usr/share/doc/zlib1g-dev/examples"


def single(rig: Rig) -> None:
    pooled, cold = rig.daemon("pooled"), rig.daemon("cold", "--pool-size", "0")
    rig.background(cold.run("--", "sleep", "3600"))
    wait_until(lambda: [run["state"] for run in cold.ask("status")["runs"]] == ["running"], "a live sandbox")
    live = cold.ask("status")["runs"][0]["runId"]
    commands = {BARE: [*rig.bubblewrap(cold), "true"], TYPED: typed_bubblewrap(rig),
                "run, prepared": pooled.run("--", "true"), "run, cold": cold.run("--", "true"),
                "run, cold, under --runtime bwrap": cold.run("--runtime", "bwrap", "--", "true"),
                "exec": [*cold.ctl, "exec", "-q", live, "--", "true"], "no sandbox": [program("true")]}
    if container := crun(rig, cold):
        commands["crun, with our mounts"] = container
    samples = interleave(rig.count(200), 0.03, {name: partial(timed, words) for name, words in commands.items()})
    for baseline in (BARE, TYPED):
        report("one `true`", "ms", samples, baseline)


def repository(rig: Rig) -> None:
    """`dev` in a repository of 100,000 committed files, against the same in an empty one."""
    daemon, files = rig.daemon("pooled"), rig.count(100_000)
    folders = {"empty": rig.folder("empty"), f"{files} files": rig.folder("large")}
    for number in range(files):
        folder = rig.root / f"large/{number // 2000}/{number // 20}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"file-{number}.txt").write_text(f"{number % 100}\n")
    for folder in folders.values():
        script = "git init -q; git add -A; git -c user.name=n -c user.email=n@localhost commit -qm all --allow-empty"
        subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
    os.sync()

    def run_in(folder: Path) -> float:
        os.chdir(folder)
        return timed(daemon.run("-p", "dev", "--", "true"))

    run_in(rig.project)
    contenders = {name: partial(run_in, folder) for name, folder in folders.items()}
    report("the first `true` under dev", "ms", {name: [first()] for name, first in contenders.items()}, "empty")
    report("later ones", "ms", interleave(rig.count(50), 0.1, dict(contenders)), "empty")


def previous(rig: Rig) -> None:
    """`default` against another build of sandboxd, in an empty project and in one of 5,000 directories."""
    if "SANDBOXD_PREVIOUS" not in os.environ:
        print("\nprevious: left out, since SANDBOXD_PREVIOUS names no other build")
        return
    older = Path(os.environ["SANDBOXD_PREVIOUS"])
    for size, packages in (("empty", 0), ("large", 1000)):
        for number in range(packages * 4):
            (rig.project / f"node_modules/{number // 4}/{number % 4}").mkdir(parents=True)
        for kind, flags in (("prepared", []), ("cold", ["--pool-size", "0"])):
            daemons = {"previous": rig.daemon(f"old-{size}-{kind}", *flags, prefix=older),
                       "this": rig.daemon(f"new-{size}-{kind}", *flags)}
            samples = interleave(rig.count(200), 0.03, {name: partial(timed, daemon.run("--", "true"))
                                                        for name, daemon in daemons.items()})
            report(f"one `true`, {kind}, {size} project", "ms", samples, "previous")


def scoped(rig: Rig) -> None:
    if subprocess.run(["sh", "-c", "systemctl --user show-environment"], capture_output=True).returncode != 0:
        print("\nscope: left out, since there is no systemd user manager here")
        return
    cold = rig.daemon("cold", "--pool-size", "0", systemd=True)
    plan = cold.ask("plan", "--", "true")
    if not all(fate["effective"] for fate in plan["controls"] if fate["required"]):
        raise SystemExit("the daemon makes no scopes here; see: sandboxctl doctor")
    limits = plan["limits"]
    chain = [program("systemd-run"), "--user", "--scope", "--quiet", f"-pMemoryMax={limits['memoryMb']}M",
             "-pMemorySwapMax=0", f"-pTasksMax={limits['processes']}", f"-pCPUQuota={limits['cpu'] * 100:.0f}%",
             "prlimit", f"--nofile={limits['openFiles']}", *rig.bubblewrap(cold), "true"]
    commands = {"systemd-run, prlimit, bwrap": chain, "run, cold": cold.run("--", "true")}
    samples = interleave(rig.count(40), 0.5, {name: partial(timed, words) for name, words in commands.items()})
    report("one `true` in a scope", "ms", samples, "systemd-run, prlimit, bwrap")


def batch(rig: Rig) -> None:
    daemon, runs = rig.daemon("pooled"), rig.count(1000)
    each = [program("xargs"), "-a", rig.write("lines", "x\n" * runs), "-n1", "-P4"]
    commands = {BARE: [*each, *rig.bubblewrap(daemon), "true"], "run": [*each, *daemon.run("--", "true")]}
    samples = interleave(3, 1, {name: partial(timed, words) for name, words in commands.items()})
    report(f"{runs} runs, 4 at a time", "ms", samples, BARE)


def build(rig: Rig) -> None:
    sources = [name for name in sorted(glob.glob(f"{ZLIB_EXAMPLES}/*.c")) if not name.endswith("infcover.c")]
    if not sources:
        raise SystemExit(f"{ZLIB_EXAMPLES} is missing; install it with: scripts/install-packages bench")
    script = f'cd "$(mktemp -d -p "$0")" && gcc -O2 -w -c {" ".join(sources)} && ar rcs all.a *.o'
    commands = {"outside": [program("sh"), "-c", script, str(rig.root)],
                "inside": rig.daemon("pooled").run("--", "sh", "-c", script, "/tmp")}
    samples = interleave(rig.count(15), 0.1, {name: partial(timed, words) for name, words in commands.items()})
    report("gcc -O2 on zlib's example programs", "ms", samples, "outside")
