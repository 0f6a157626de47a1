"""The blocking classes. They run the asyncio classes' coroutines, which never suspend over a channel that blocks."""

import functools
from collections.abc import Callable, Coroutine, Iterable, Mapping
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from ._channel import Channel
from ._options import Command, Policy
from ._results import Output, Result
from ._sandbox import AsyncSandbox
from ._stream import AsyncStream
from ._wire import StrPath

P = ParamSpec("P")
T = TypeVar("T")


def _finish(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as end:
        return cast(T, end.value)
    raise AssertionError("a blocking call was suspended")


def _blocking(method: Callable[Concatenate[AsyncSandbox, P], Coroutine[Any, Any, T]]
              ) -> Callable[Concatenate["Sandbox", P], T]:
    @functools.wraps(method)
    def call(self: "Sandbox", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return _finish(method(self._inner, *args, **kwargs))
    return call


class _OverBlockingChannel(AsyncSandbox):
    _channel_type = Channel


class Stream:
    """A command's output as it comes. The command starts with the first read, and `close` ends it."""

    def __init__(self, inner: AsyncStream) -> None:
        self._inner = inner

    @property
    def result(self) -> Result:
        """How the command ended. Its `stdout` and `stderr` are empty, since the stream had them."""
        return self._inner.result

    def __iter__(self) -> "Stream":
        return self

    def __next__(self) -> Output:
        if output := _finish(self._inner._read()):
            return output
        raise StopIteration

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Kills the command if it still runs, and returns when its processes are gone."""
        _finish(self._inner.close())


class Sandbox:
    """A sandbox whose files last from one command to the next. Leaving `with` discards what was not applied.

    policy      an id, a file, or a policy as a dict; "dev" by default
    cwd         the project, and where commands start; the current directory by default
    name        its name for sandboxctl. If there is such a sandbox, it is opened, and never removed
    keep        leave it, with its pending changes, when it is closed
    env         variables for every command
    allow       hosts that it may reach, as for --allow
    settings    changes to the policy by dotted key, as for --set
    read_only   further paths of the host to show inside
    socket      a daemon's socket; by default SANDBOXD_SOCKET, or else your own daemon, which is started if need be
    """

    def __init__(self, policy: Policy | None = None, cwd: StrPath | None = None, *, name: str | None = None,
                 keep: bool = False, env: Mapping[str, str] | None = None, allow: Iterable[str] = (),
                 settings: Mapping[str, object] | None = None, read_only: Iterable[StrPath] = (),
                 socket: StrPath | None = None) -> None:
        self._inner = _finish(_OverBlockingChannel(policy, cwd, name=name, keep=keep, env=env, allow=allow,
                                                   settings=settings, read_only=read_only, socket=socket).__aenter__())

    @property
    def name(self) -> str:
        return self._inner.name

    @property
    def notices(self) -> list[str]:
        """What the daemon said when it was opened, or at the last call on its changes."""
        return self._inner.notices

    @property
    def keep(self) -> bool:
        return self._inner.keep

    @keep.setter
    def keep(self, value: bool) -> None:
        self._inner.keep = value

    def __enter__(self) -> "Sandbox":
        _finish(self._inner.__aenter__())
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        _finish(self._inner.__aexit__(kind, error, traceback))

    close = _blocking(AsyncSandbox.close)
    exec = _blocking(AsyncSandbox.exec)
    read_file = _blocking(AsyncSandbox.read_file)
    read_bytes = _blocking(AsyncSandbox.read_bytes)
    write_file = _blocking(AsyncSandbox.write_file)
    list_files = _blocking(AsyncSandbox.list_files)
    changes = _blocking(AsyncSandbox.changes)
    diff = _blocking(AsyncSandbox.diff)
    apply = _blocking(AsyncSandbox.apply)
    discard = _blocking(AsyncSandbox.discard)

    def stream(self, command: Command, *, stdin: str | bytes | None = None, cwd: StrPath | None = None,
               env: Mapping[str, str] | None = None, timeout: float | None = None) -> Stream:
        """Like `exec`, but gives the output as it comes."""
        return Stream(self._inner.stream(command, stdin=stdin, cwd=cwd, env=env, timeout=timeout))

    def fork(self, name: str | None = None, *, keep: bool = False) -> "Sandbox":
        """An independent copy with the same files and policy, which has to be closed too."""
        other = Sandbox.__new__(Sandbox)
        other._inner = _finish(self._inner.fork(name, keep=keep))
        return other
