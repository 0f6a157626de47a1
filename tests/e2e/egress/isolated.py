#!/usr/bin/env python3
"""Runs this folder's tests on a network that has only loopback, with names and authorities of their own.

    isolated.py BUILD_DIR [UNITTEST_ARGUMENT]...

SANDBOXD_TEST_NODE may name the prefix of another Node to try.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
NAMES = "localhost registry.test git.test web.test other.test api.test proxy.test"
MACHINE_SETTINGS = ["/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", "/etc/pip.conf", "/etc/gitconfig",
                    "/etc/wgetrc"]
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def enter(arguments):
    # With a PID namespace, nothing that a test started can outlive it.
    unshare = ["unshare", "--map-current-user", "--keep-caps", "--mount", "--net", "--pid", "--fork", "--kill-child",
               "--mount-proc"]
    if subprocess.run([*unshare, "mount", "-t", "tmpfs", "probe", "/tmp"]).returncode != 0:
        print("SKIPPED: this host does not let a test have namespaces of its own")
        return 77
    with tempfile.TemporaryDirectory(prefix="egress.", dir="/tmp") as root:
        return subprocess.run([*unshare, sys.executable, __file__, "--inside", root, *arguments]).returncode


def cover(target, source):
    if os.path.exists(target):
        subprocess.run(["mount", "--bind", source, target], check=True)


def furnish(root, build, *arguments):
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    # In a sandbox /tmp is writable scratch, which the place of a real home is not.
    in_use = [HERE, Path(build).resolve(), Path(sys.executable), Path(os.environ.get("SANDBOXD_TEST_NODE", "/"))]
    homes = next(place for place in ("/home", "/mnt", "/media")
                 if not any(path.is_relative_to(place) for path in in_use))
    cover(homes, root)
    files = {"/etc/hosts": f"127.0.0.1 {NAMES}\n",
             "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
             "/etc/resolv.conf": "nameserver 127.0.0.1\n",
             "/etc/passwd": f"caller:*:{os.getuid()}:{os.getgid()}::{homes}:/bin/sh\n",
             **dict.fromkeys(MACHINE_SETTINGS, "")}
    for number, (target, text) in enumerate(files.items()):
        Path(root, f"cover{number}").write_text(text)
        cover(target, f"{root}/cover{number}")
    os.mkdir(f"{root}/certs")
    cover("/etc/ssl/certs", f"{root}/certs")

    environment = {name: value for name, value in os.environ.items()
                   if name.startswith(("SANDBOXD_TEST_", "SANDBOXD_RUNTIME", "ASAN_", "UBSAN_", "LSAN_"))}
    environment.update(PATH="/usr/local/bin:/usr/bin:/bin", LANG="C.UTF-8", HOME=homes, TMPDIR=homes,
                       SANDBOXD_TEST_BUILD=os.path.abspath(build))
    for port, kind in ((53, socket.SOCK_DGRAM), (443, socket.SOCK_STREAM)):
        low = socket.socket(type=kind)
        low.bind(("127.0.0.1", port))
        low.set_inheritable(True)
        environment[f"SANDBOXD_TEST_PORT_{port}"] = str(low.detach())
    os.chdir(HERE)
    os.execvpe("setpriv", ["setpriv", "--inh-caps=-all", "--ambient-caps=-all", sys.executable, "-B", "-m", "unittest",
                           "-v", *arguments], environment)


if __name__ == "__main__":
    if len(sys.argv) < 2 or os.getuid() == 0:
        sys.exit(__doc__ + "Run it as an ordinary user.")
    sys.exit(furnish(*sys.argv[2:]) if sys.argv[1] == "--inside" else enter(sys.argv[1:]))
