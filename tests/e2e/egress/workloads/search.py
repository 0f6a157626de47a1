"""Prints where a key or the placeholder can be found. It knows only a key's shape, so it cannot find its own copy."""

import contextlib
import glob
import json
import os
import re

PATTERNS = {"key": re.compile(rb"real-key-[0-9a-f]{32}"), "placeholder": re.compile(rb"sandboxd-placeholde[r]")}
found = {name: set() for name in PATTERNS}


def look(place, data):
    for name, pattern in PATTERNS.items():
        if pattern.search(data):
            found[name].add(place)


def look_in_file(place, path):
    with contextlib.suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        look(place, file.read(1 << 24) or b"")


look("environment", b"\0".join(os.environb.values()))
for process in glob.glob("/proc/[0-9]*"):
    for path in filter(os.path.isfile, glob.glob(process + "/*") + glob.glob(process + "/fd/*")):
        look_in_file("proc", path)
    with contextlib.suppress(OSError), open(process + "/maps") as maps, open(process + "/mem", "rb", 0) as memory:
        for line in maps.readlines():
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            with contextlib.suppress(OSError, OverflowError):
                look("memory", os.pread(memory.fileno(), end - start, start))
for folder, folders, files in os.walk("/"):
    if folder == "/":  # the host's own programs, and the kernel's trees
        folders[:] = set(folders) - {"usr", "bin", "sbin", "lib", "lib64", "proc", "sys"}
    for path in filter(os.path.isfile, (os.path.join(folder, name) for name in files)):
        look_in_file("files", path)
print(json.dumps({name: sorted(places) for name, places in found.items()}))
