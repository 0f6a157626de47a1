"""What a patch of many files costs, against git's own of the same two trees."""

import shutil
import subprocess
from functools import partial

from rig import Rig, interleave, program, report, timed

WRITE_TREE = """
import os, sys
count, edited = int(sys.argv[1]), sys.argv[2] == "edited"
for number in range(count):
    if number % 2 and not edited:
        continue
    directory = f"part{number // 10000}/d{number // 100}"
    os.makedirs(directory, exist_ok=True)
    with open(f"{directory}/f{number}.js", "w") as file:
        for line in range(40):
            word = "new" if edited and line % 20 == 5 else "old"
            file.write(f"export const value{line} = '{word} {number}';\\n")
"""
# Git keeps each file mapped, so 100,000 in one call pass vm.max_map_count. It exits 1 when there is a difference.
GIT_DIFF = 'for part in $(ls "$2"); do "$0" diff --no-index "$1/$part" "$2/$part" || test $? = 1 || exit; done'


def against_git(rig: Rig) -> None:
    """Half of the files are new, and half have two of their 40 lines changed."""
    daemon = rig.daemon("daemon")
    for count in (rig.count(10_000), rig.count(100_000)):
        old, new = rig.folder(f"old-{count}"), rig.folder(f"new-{count}")
        write = [program("python3"), "-c", WRITE_TREE, str(count)]
        subprocess.run([*write, "original"], cwd=old, check=True)
        subprocess.run([*write, "edited"], cwd=new, check=True)
        subprocess.run(daemon.run("-p", "dev", "--", *write, "edited"), cwd=old, check=True, stderr=subprocess.DEVNULL)
        peer = ["/bin/sh", "-c", GIT_DIFF, program("git"), str(old), str(new)]
        ours = ["/bin/sh", "-c", '"$@" 2>/dev/null', "sh", *daemon.ctl, "changes", "diff", "--patch", "last"]
        patch = subprocess.run(ours, check=True, stdout=subprocess.PIPE).stdout
        if patch.count(b"diff --git ") != count:
            raise SystemExit("the patch is not whole")
        contenders = {"git diff --no-index": partial(timed, peer), "changes diff --patch": partial(timed, ours)}
        report(f"a patch of {count} files", "ms", interleave(3, 0.1, dict(contenders)), "git diff --no-index")
        subprocess.run([*daemon.ctl, "changes", "discard", "last"], check=True, stdout=subprocess.DEVNULL)
        shutil.rmtree(old)
        shutil.rmtree(new)
