"""The other ways to run `true` in a sandbox."""

import json
import os
import shutil
import subprocess

from rig import Daemon, Rig, program

TYPED = "bubblewrap, with 8 mounts"


def system_links() -> dict[str, str]:
    return {name: os.readlink(name) for name in ("/bin", "/sbin", "/lib", "/lib64") if os.path.islink(name)}


def typed_bubblewrap(rig: Rig) -> list[str]:
    """What a person would type."""
    words = [program("bwrap"), "--unshare-all", "--new-session", "--die-with-parent", "--proc", "/proc",
             "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp", "--tmpfs", "/home"]
    for name, target in system_links().items():
        words += ["--symlink", target, name]
    for path in ("/usr", "/etc", str(rig.project)):
        words += ["--ro-bind", path, path]
    return [*words, "--chdir", str(rig.project), "--", "true"]


def crun(rig: Rig, daemon: Daemon) -> list[str] | None:
    """With the namespaces and the mounts of the default policy, and no cgroup. None where it does not run."""
    found = shutil.which("crun")
    if not found:
        print("\ncrun: left out, since it is not installed")
        return None
    bundle, root = rig.folder("bundle"), rig.folder("bundle/root")
    for name, target in system_links().items():
        (root / name[1:]).symlink_to(target)
    mounts: list[dict[str, object]] = [{"destination": "/proc", "type": "proc", "source": "proc"},
                                       {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"}]
    for mount in daemon.ask("plan", "--", "true")["mounts"]:
        source = rig.write("made-up", "") if mount["mode"] == "made-up" else mount.get("host")
        if mount["mode"] != "device":  # it makes those itself
            mounts.append({"destination": mount["inside"], "type": "bind" if source else "tmpfs",
                           "source": source or "tmpfs", "options": ["rbind", "ro"] if source else []})
    kinds = ("user", "mount", "pid", "ipc", "uts", "cgroup", "network")
    (bundle / "config.json").write_text(json.dumps({
        "ociVersion": "1.0.2", "root": {"path": "root", "readonly": True}, "mounts": mounts,
        "process": {"args": ["true"], "cwd": str(rig.project), "env": ["PATH=/usr/bin"], "noNewPrivileges": True,
                    "user": {"uid": 0, "gid": 0}},
        "linux": {"namespaces": [{"type": kind} for kind in kinds],
                  "uidMappings": [{"containerID": 0, "hostID": os.getuid(), "size": 1}],
                  "gidMappings": [{"containerID": 0, "hostID": os.getgid(), "size": 1}]}}))
    command = [found, "--root", str(rig.folder("crun")), "--cgroup-manager=disabled", "run", "-b", str(bundle), "bench"]
    trial = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if trial.returncode != 0:
        print(f"\ncrun: left out, since it does not run here: {trial.stderr.strip()}")
        return None
    return command
