"""What applying many files costs, against copying them, and what the daemon holds for each."""

import itertools
import os
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from patches import WRITE_TREE
from rig import Daemon, Rig, interleave, program, report, timed


def write_tree(count: int, version: str) -> list[str]:
    return [program("python3"), "-c", WRITE_TREE, str(count), version]


def leave_changes(daemon: Daemon, project: Path, count: int) -> None:
    subprocess.run(daemon.run("-p", "dev", "--", *write_tree(count, "edited")), cwd=project, check=True,
                   stderr=subprocess.DEVNULL)


def time_copy(source: Path, targets: Iterator[Path], count: int, replacing: bool) -> float:
    target = next(targets)
    if replacing:
        subprocess.run(write_tree(count, "original"), cwd=target, check=True)
    os.sync()
    return timed(["/bin/sh", "-c", 'cp -a "$0/." "$1" && sync', str(source), str(target)])


def time_apply(daemon: Daemon, projects: Iterator[Path], count: int, replacing: bool) -> float:
    project = next(projects)
    if replacing:
        subprocess.run(write_tree(count, "original"), cwd=project, check=True)
    leave_changes(daemon, project, count)
    os.sync()
    elapsed = timed(["/bin/sh", "-c", '"$@" 2>/dev/null', "sh", *daemon.ctl, "changes", "apply", "last"])
    if sum(len(names) for _, _, names in os.walk(project)) != count:
        raise SystemExit("the apply is not whole")
    return elapsed


def against_cp(rig: Rig) -> None:
    """Files of 1.5 KB, 100 to a directory. Each round has a directory of its own, so that no removal is timed."""
    daemon = rig.daemon("daemon")
    folders = (rig.folder(f"round-{number}") for number in itertools.count())
    for count, rounds in ((rig.count(10_000), 5), (rig.count(100_000), 2)):
        source = next(folders)
        subprocess.run(write_tree(count, "edited"), cwd=source, check=True)
        for replacing in (False, True):
            samples = interleave(rounds, 0.1, {"cp -a and sync": partial(time_copy, source, folders, count, replacing),
                                               "changes apply": partial(time_apply, daemon, folders, count, replacing)})
            report(f"{count} files, {'half' if replacing else 'all'} of them new", "ms", samples, "cp -a and sync")


def kibibytes(daemon: Daemon, field: str) -> int:
    lines = Path(f"/proc/{daemon.process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field))


def memory(rig: Rig) -> None:
    """The daemon's peak so far, less what it held after a run of one file. Half of the files are new."""
    for count in (rig.count(10_000), rig.count(100_000)):
        daemon, project = rig.daemon(f"daemon-{count}"), rig.folder(f"project-{count}")
        subprocess.run(write_tree(count, "original"), cwd=project, check=True)
        leave_changes(daemon, rig.project, 1)
        idle = kibibytes(daemon, "VmRSS")
        print(f"\nthe daemon's peak for {count} changed files, in bytes a file")
        leave_changes(daemon, project, count)
        for step in ("", "diff", "diff --patch", "apply", "undo"):
            if step:
                subprocess.run([*daemon.ctl, "changes", *step.split(), "last"], check=True, stdout=subprocess.DEVNULL,
                               stderr=subprocess.DEVNULL)
            print(f"  {'after ' + (step or 'the run'):<50}{(kibibytes(daemon, 'VmHWM') - idle) * 1024 / count:>10.0f}")
