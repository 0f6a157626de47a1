"""What calls return."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ._wire import Json, to_bytes, to_name, to_text


@dataclass(frozen=True)
class Result:
    """How a command ended. `exit_code` is what `sandboxctl exec` would exit with."""

    run_id: str
    exit_code: int
    stdout: str
    stderr: str
    errors: list[str]
    notices: list[str]
    stdout_bytes: bytes = field(repr=False)
    stderr_bytes: bytes = field(repr=False)
    evidence: dict[str, Any] = field(repr=False)

    @property
    def timed_out(self) -> bool:
        return bool(self.evidence["status"] == "timeout")


@dataclass(frozen=True)
class Output:
    """A piece of a running command's output. It never ends within a character, but may within a line."""

    stream: Literal["stdout", "stderr"]
    text: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Change:
    """A pending change to `path`, which is relative to `directory`, the top of the project."""

    path: str
    kind: Literal["added", "changed", "deleted"]
    directory: Path
    flagged: str | None
    conflict: str | None
    renamed_from: str | None

    @property
    def host_path(self) -> Path:
        return self.directory / self.path


@dataclass(frozen=True)
class FileInfo:
    name: str
    kind: Literal["file", "directory", "link", "other"]
    size: int
    mode: int
    target: str | None


def _optional(json: Json, key: str) -> str | None:
    return to_name(json[key]) if key in json else None


def result_from(json: Json) -> Result:
    stdout, stderr = json.get("stdout", ""), json.get("stderr", "")
    return Result(json["runId"], json["exitCode"], to_text(stdout), to_text(stderr), list(map(to_text, json["errors"])),
                  list(map(to_text, json["notices"])), to_bytes(stdout), to_bytes(stderr), json["evidence"])


def output_from(json: Json) -> Output:
    return Output(json["stream"], to_text(json["text"]), to_bytes(json["text"]))


def change_from(json: Json) -> Change:
    return Change(to_name(json["path"]), json["change"], Path(to_name(json["directory"])), _optional(json, "flagged"),
                  _optional(json, "conflict"), _optional(json, "renamedFrom"))


def file_from(json: Json) -> FileInfo:
    return FileInfo(to_name(json["name"]), json["kind"], json["bytes"], json["mode"], _optional(json, "target"))
