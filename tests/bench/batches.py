"""What `batch` costs for each job, and what its memory does as the jobs grow in number."""

import json
import os
import shutil
import subprocess
from functools import partial

from rig import Rig, interleave, program, report, timed
from starts import BARE


def jobs_file(rig: Rig, count: int) -> str:
    with open(rig.root / f"{count}.jsonl", "w", encoding="utf-8") as jobs:
        jobs.writelines(json.dumps({"id": f"job-{number}", "command": ["true"]}) + "\n" for number in range(count))
        return jobs.name


def usage_of(rig: Rig, command: list[str], status: int = 0) -> tuple[float, float]:
    """Seconds of CPU, and the peak in MB. A child of this process would begin with our peak."""
    figures = rig.root / "usage"
    ended = subprocess.run([program("time"), "-q", "-o", str(figures), "-f", "%U %S %M", *command],
                           stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if ended.returncode != status:
        raise SystemExit(f"failed: {' '.join(command)}\n{ended.stderr}")
    user, system, kilobytes = map(float, figures.read_text().split())
    return user + system, kilobytes / 1000


def against_bubblewrap(rig: Rig) -> None:
    daemon, count = rig.daemon("pooled"), rig.count(10_000)
    out = rig.root / "out"
    batch = [*daemon.ctl, "batch", "-q", jobs_file(rig, count), "-j", "4", "--out", str(out)]
    each = [program("xargs"), "-a", rig.write("lines", "x\n" * count), "-n1", "-P4"]

    def anew() -> float:
        shutil.rmtree(out, ignore_errors=True)
        return timed(batch)

    samples = interleave(2, 1, {BARE: partial(timed, [*each, *rig.bubblewrap(daemon), "true"]), "batch": anew})
    report(f"`batch` of {count}, 4 at a time", "ms", samples, BARE)
    timed([*daemon.ctl, "evidence", "verify", "--json", str(out)])


def client_cost(rig: Rig) -> None:
    daemon, count = rig.daemon("pooled"), rig.count(1000)
    print(f"\n{'the client, running ' + str(count) + ' jobs of a file':<52}{'s of CPU':>10}{'peak MB':>10}")
    for shards in (1, rig.count(1000)):
        total = count * shards
        out = str(rig.root / f"out-{total}")
        batch = [*daemon.ctl, "batch", "-q", jobs_file(rig, total), "-j", "4", "--out", out, "--shard", f"1/{shards}"]
        rows = {"run": usage_of(rig, batch)}
        with open(os.path.join(out, "results.jsonl"), "a", encoding="utf-8") as results:  # as if from the other shards
            for number in range(total):
                if number % shards != 0:
                    result = {"id": f"job-{number}", "exitCode": 0, "stdout": "", "stderr": "", "runId": "0"}
                    results.write(json.dumps(result) + "\n")
        rows["resume, with all done"] = usage_of(rig, batch[:-2])
        rows["verify"] = usage_of(rig, [*daemon.ctl, "evidence", "verify", out], status=int(shards > 1))
        for name, (seconds, megabytes) in rows.items():
            print(f"  {f'of {total}: {name}':<50}{seconds:>10.2f}{megabytes:>10.1f}")
