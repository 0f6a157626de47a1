"""A sandbox for asyncio. The blocking class runs these same coroutines over a channel that blocks."""

import contextlib
import copy
import os
from collections.abc import Generator, Iterable, Mapping
from pathlib import Path
from typing import Any

from . import _options
from ._channel import AsyncioChannel, Channel
from ._client import Client
from ._errors import CallFailed, CommandFailed, Error, NotApplied
from ._options import Command, Policy
from ._results import Change, FileInfo, Result, change_from, file_from
from ._stream import AsyncStream, await_end
from ._wire import Json, StrPath, encode, to_bytes, to_name, to_text

# JSON can take six bytes for one, and a request holds 8 MiB.
_WRITE_BYTES = 1 << 20

Selection = Iterable[StrPath | Change] | None


def _new_name() -> str:
    return "py-" + os.urandom(6).hex()


def _left_unapplied(error: BaseException | None, name: str) -> bool:
    """Whether `error` is that sandbox's NotApplied, or a group that holds it, as a TaskGroup raises."""
    if isinstance(error, NotApplied):
        return error.sandbox == name
    members = getattr(error, "exceptions", None)
    return isinstance(members, tuple) and any(_left_unapplied(member, name) for member in members)


class AsyncSandbox:
    """`Sandbox` for asyncio, with the same arguments. Open it with `async with`, or with `await`."""

    _channel_type: type[Channel] = AsyncioChannel

    def __init__(self, policy: Policy | None = None, cwd: StrPath | None = None, *, name: str | None = None,
                 keep: bool = False, env: Mapping[str, str] | None = None, allow: Iterable[str] = (),
                 settings: Mapping[str, object] | None = None, read_only: Iterable[StrPath] = (),
                 socket: StrPath | None = None) -> None:
        self.name = _new_name() if name is None else name
        self._own_name = name is None
        self.keep = keep
        self.notices: list[str] = []
        self._directory = Path(cwd or ".").resolve()
        self._request = _options.sandbox_request(policy, self._directory, env, allow, settings, read_only)
        self._has_options = policy is not None or any(self._request[key] for key in ("environment", "allow", "set"))
        self._has_cwd = cwd is not None
        self._own_variables = list(env or ())
        self._environment = _options.caller_environment(env)
        named = socket or os.environ.get("SANDBOXD_SOCKET")
        self._client = Client(self._channel_type, os.path.abspath(named) if named else None)
        self._state = "new"
        # The process that made it. Neither one that only opened it nor a forked child may remove it.
        self._creator: int | None = None
        # Commands whose callers gave up. The daemon may still be ending them.
        self._cancelled: list[str] = []

    def __await__(self) -> Generator[Any, None, "AsyncSandbox"]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> "AsyncSandbox":
        if self._state == "new":
            try:
                await self._open()
            except BaseException:
                self._state = "closed"
                self._client.close()
                raise
            self._state = "open"
        self._require_open()
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.keep = self.keep or _left_unapplied(error, self.name)
        await self.close()

    async def close(self) -> None:
        """Removes the sandbox with what was not applied or, with `keep`, stops it.

        A sandbox that existed before is left as it is, since the work in it may be someone else's.
        """
        ours, self._state = self._state == "open" and self._creator == os.getpid(), "closed"
        try:
            if ours and self.keep:
                await self._client.call("sandbox.stop", {"id": self.name})
            elif ours:
                await self._client.call("sandbox.remove", {"id": self.name, "force": True})
        except CallFailed:
            if await self._listed():
                raise
        finally:
            self._client.close()

    async def exec(self, command: Command, *, stdin: str | bytes | None = None, cwd: StrPath | None = None,
                   env: Mapping[str, str] | None = None, timeout: float | None = None, check: bool = False) -> Result:
        """Runs a list of words, or a string through `sh -c`. A command that fails raises only with `check`."""
        running = self._command(_options.command_request(command, stdin, cwd, env, timeout))
        await running._read()
        self._narrow_environment(running.result)
        if check and running.result.exit_code != 0:
            raise CommandFailed(running.result)
        return running.result

    def stream(self, command: Command, *, stdin: str | bytes | None = None, cwd: StrPath | None = None,
               env: Mapping[str, str] | None = None, timeout: float | None = None) -> AsyncStream:
        """Like `exec`, but gives the output as it comes."""
        return self._command({**_options.command_request(command, stdin, cwd, env, timeout), "io": "notifications"})

    async def read_file(self, path: StrPath) -> str:
        """A file's text. Raises UnicodeDecodeError unless it is UTF-8."""
        return (await self.read_bytes(path)).decode()

    async def read_bytes(self, path: StrPath) -> bytes:
        data = bytearray()
        while True:
            part = await self._file_call("files.read", path, offset=len(data))
            data += to_bytes(part["data"])
            if not part["more"]:
                return bytes(data)

    async def write_file(self, path: StrPath, data: str | bytes, *, append: bool = False,
                         mode: int | None = None) -> None:
        """Makes the file, and the directories that it needs."""
        whole = data.encode() if isinstance(data, str) else bytes(memoryview(data))
        for start in range(0, len(whole) or 1, _WRITE_BYTES):
            end = start + _WRITE_BYTES
            # A mode may forbid writing, so only the last part has all of it.
            part_mode = mode if mode is None or end >= len(whole) else mode | 0o200
            await self._file_call("files.write", path, data=encode(whole[start:end]), append=append or start > 0,
                                  mode=part_mode)

    async def list_files(self, path: StrPath = ".") -> list[FileInfo]:
        """One directory, by name."""
        listing = await self._file_call("files.list", path)
        if listing["omitted"]:
            raise CallFailed(f"{path} has more than {len(listing['entries'])} entries; list it with exec")
        return sorted(map(file_from, listing["entries"]), key=lambda entry: entry.name)

    async def changes(self) -> list[Change]:
        """What differs from the project on the host."""
        return list(map(change_from, (await self._changes_call("changes.diff", None))["changes"]))

    async def diff(self, paths: Selection = None) -> str:
        """The changes as a patch for `git apply`. Bytes that are not UTF-8 come as `surrogateescape` has them."""
        return to_name((await self._changes_call("changes.diff", paths, patch="exact", listing=False)).get("patch", ""))

    async def apply(self, paths: Selection = None, *, include_flagged: bool = False, overwrite: bool = False) -> int:
        """Writes changes to the host, and returns how many. Raises NotApplied if any was flagged or in conflict."""
        outcome = await self._changes_call("changes.apply", paths, includeFlagged=include_flagged, overwrite=overwrite)
        applied: int = outcome.get("applied", 0)
        if left_out := outcome.get("held", []) + outcome.get("refused", []):
            raise NotApplied(applied, list(map(change_from, left_out)), self.name)
        return applied

    async def discard(self, paths: Selection = None) -> int:
        """Takes changes back, and returns how many."""
        return int((await self._changes_call("changes.discard", paths)).get("files", 0))

    async def fork(self, name: str | None = None, *, keep: bool = False) -> "AsyncSandbox":
        """An independent copy with the same files and policy, which has to be closed too."""
        await self._await_cancelled()
        other = copy.copy(self)
        other.name, other.keep = _new_name() if name is None else name, keep
        other.notices, other._cancelled = [], []
        other._client = Client(self._channel_type, self._client.socket)
        try:
            await other._make("sandbox.fork", {"id": self.name}, own_name=name is None)
        except BaseException:
            other._client.close()
            raise
        return other

    async def _make(self, method: str, params: Json, own_name: bool) -> None:
        try:
            self._note(await self._client.call(method, {**params, "name": self.name}))
        except Error:
            raise
        except BaseException:
            # The daemon undoes a call that is given up, unless it has just finished it.
            if own_name:
                with contextlib.suppress(Error):
                    await self._client.call("sandbox.remove", {"id": self.name, "force": True})
            raise
        self._creator = os.getpid()

    async def _open(self) -> None:
        request = {**self._request, "name": self.name, "callerEnvironment": self._environment}
        try:
            await self._make("sandbox.create", request, own_name=self._own_name)
            return
        except CallFailed:
            # Asked only now, so that of two who open one name at once, just one takes it for its own.
            if not (existing := await self._listed()):
                raise
        top = Path(to_name(existing.get("directory", "/")))
        if self._has_cwd and not self._directory.is_relative_to(top):
            raise CallFailed(f'the sandbox "{self.name}" is for {top}; choose another name, or leave out cwd')
        if not self._directory.is_relative_to(top):
            self._directory = top
        if self._has_options:
            self._note(await self._client.call("sandbox.define", {**request, "cwd": encode(self._directory)}))

    async def _listed(self) -> Json | None:
        sandboxes: list[Json] = (await self._client.call("sandbox.list", {}))["sandboxes"]
        return next((sandbox for sandbox in sandboxes if sandbox["name"] == self.name), None)

    def _require_open(self) -> None:
        if self._state == "new":
            raise Error("the sandbox is not open yet; use async with, or await it")
        if self._state == "closed":
            raise Error(f'the sandbox "{self.name}" is closed')

    def _note(self, result: Json) -> Json:
        self.notices = list(map(to_text, result["notices"]))
        return result

    def _command(self, request: Json) -> AsyncStream:
        self._require_open()
        request.update(id=self.name, callerEnvironment=self._environment)
        return AsyncStream(self._client, request, self._cancelled)

    def _narrow_environment(self, result: Result) -> None:
        """Each call carries the secrets that a new start would need. Which those are is known only for a sandbox of
        our own that has no credentials. For it, sending no more saves a fifth of a short command's time."""
        record = result.evidence
        if self._creator and "parentRunId" in record and not record["network"]["credentials"]:
            self._environment = {name: self._environment[name] for name in self._own_variables}

    async def _await_cancelled(self) -> None:
        """The daemon refuses to apply, discard or fork while a command runs."""
        self._require_open()
        for run_id in list(self._cancelled):
            await await_end(self._client, run_id)
            with contextlib.suppress(ValueError):
                self._cancelled.remove(run_id)

    async def _file_call(self, method: str, path: StrPath, **params: object) -> Json:
        self._require_open()
        return await self._client.call(
            method, {"id": self.name, "path": encode(path), "callerEnvironment": self._environment, **params})

    async def _changes_call(self, method: str, paths: Selection, **params: object) -> Json:
        await self._await_cancelled()
        if paths is not None:
            if isinstance(paths, (str, os.PathLike, Change)):
                raise TypeError("paths takes a list")
            params["paths"] = [encode(os.path.normpath(
                path.host_path if isinstance(path, Change) else self._directory / path)) for path in paths]
            if not params["paths"]:  # which the daemon would take for all
                return {}
        return self._note(await self._client.call(method, {"id": self.name, **params}))
