"""Turns the library's arguments into the API's parameters."""

import json
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ._wire import Json, StrPath, encode

Command = str | Sequence[StrPath]
Policy = StrPath | Mapping[str, object]


def listed(name: str, values: Iterable[StrPath]) -> list[StrPath]:
    if isinstance(values, (str, bytes, os.PathLike)):
        raise TypeError(f"{name} takes a list, and not one string or path")
    return list(values)


def _umask() -> int:
    """`os.umask` would have to change it for a moment, under every other thread."""
    return int(re.findall(rb"^Umask:\s*(\d+)", Path("/proc/self/status").read_bytes(), re.MULTILINE)[0], 8)


def _assignments(env: Mapping[str, str] | None) -> list[object]:
    if any(not name or "=" in name or encode(name) != name for name in env or ()):
        raise ValueError('a name in env is empty, holds "=", or is not UTF-8')
    return [encode(name + "=" + value) for name, value in (env or {}).items()]


def caller_environment(env: Mapping[str, str] | None) -> Json:
    """The daemon takes from it what the policy asks for, each time that the sandbox starts."""
    return {name: encode(value) for name, value in {**os.environ, **(env or {})}.items() if encode(name) == name}


def sandbox_request(policy: Policy | None, cwd: Path, env: Mapping[str, str] | None, allow: Iterable[str],
                    settings: Mapping[str, object] | None, read_only: Iterable[StrPath]) -> Json:
    changes = [(f"{key}=", value) for key, value in (settings or {}).items()]
    changes += [("filesystem.mounts+=", {"host": os.path.abspath(path)}) for path in listed("read_only", read_only)]
    request: Json = {"cwd": encode(cwd), "environment": _assignments(env), "allow": listed("allow", allow),
                     "set": [encode(key + json.dumps(value, ensure_ascii=False)) for key, value in changes],
                     "caller": {"umask": _umask()}}
    if runtime := os.environ.get("SANDBOXD_RUNTIME"):
        if runtime not in ("native", "bwrap"):
            raise ValueError("SANDBOXD_RUNTIME is neither native nor bwrap")
        request["runtime"] = runtime
    if isinstance(policy, Mapping):
        request["inlinePolicy"] = json.dumps({"id": "inline", **policy})
    elif isinstance(policy, os.PathLike):
        request["policy"] = encode(os.path.abspath(policy))
    else:
        request["policy"] = encode("dev" if policy is None else policy)
    return request


def command_request(command: Command, stdin: str | bytes | None, cwd: StrPath | None, env: Mapping[str, str] | None,
                    timeout: float | None) -> Json:
    words = ["sh", "-c", command] if isinstance(command, str) else command
    request: Json = {"command": list(map(encode, words))}
    if stdin is not None:
        request["stdin"] = encode(stdin)
    if cwd is not None:
        request["workdir"] = encode(cwd)
    if env:
        request["environment"] = _assignments(env)
    if timeout is not None:
        if not 0 < timeout < math.inf:
            raise ValueError("timeout must be a positive number of seconds, or None for the policy's limit")
        request["timeoutSeconds"] = math.ceil(timeout)
    return request
