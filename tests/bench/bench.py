#!/usr/bin/env python3
"""Measures sandboxd beside its peers, interleaved in one run, and prints medians, p99 and ratios.

Run it as an ordinary user on a quiet machine. `scope` needs a systemd user manager, and is left out without one.
"""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path

import applying
import batches
import idle
import ledger
import library
import overshoot
import patches
import read_tls
import relays
import renames
import starts
from rig import Rig

PARTS = {"start": starts.single, "previous": starts.previous, "repository": starts.repository,
         "scope": starts.scoped, "batch": starts.batch, "build": starts.build,
         "bulk": relays.bulk, "requests": relays.requests, "idle": idle.memory, "scale": idle.scale,
         "ledger": ledger.growth, "overshoot": overshoot.on_disk, "rename": renames.in_overlay,
         "read-tls": read_tls.through_rules,
         "verify": ledger.verify, "jobs": batches.against_bubblewrap, "jobs-client": batches.client_cost,
         "patch": patches.against_git, "python": library.against_subprocess,
         "apply": applying.against_cp, "changes-memory": applying.memory}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=lambda text: Path(text).resolve(), help="a build tree, or an installed prefix")
    parser.add_argument("parts", nargs="*", help=f"of: {' '.join(PARTS)} (default: all)")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every count and duration")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {' '.join(sorted(unknown))}")

    model = next((line.split(": ")[1] for line in Path("/proc/cpuinfo").read_text().splitlines()
                  if line.startswith("model name")), platform.machine())
    print(f"{len(os.sched_getaffinity(0))} cores of {model}, Linux {platform.release()}")
    for name in arguments.parts or PARTS:
        with tempfile.TemporaryDirectory(prefix="bench-") as root, \
                Rig(arguments.prefix, Path(root), arguments.scale) as rig:
            PARTS[name](rig)
        sys.stdout.flush()


if __name__ == "__main__":
    main()
