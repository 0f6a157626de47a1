"""One command, from its request to its result."""

import contextlib

from ._client import Call, Client
from ._errors import CallFailed, Error
from ._results import Output, Result, output_from, result_from
from ._wire import Json


async def await_end(client: Client, run_id: str) -> None:
    with contextlib.suppress(CallFailed):  # it has ended already
        await client.call("run.kill", {"id": run_id})


class AsyncStream:
    """A command's output as it comes. The command starts with the first read, and `close` ends it."""

    def __init__(self, client: Client, request: Json, cancelled: list[str]) -> None:
        self._call: Call | None = None
        self._client, self._request, self._cancelled = client, request, cancelled
        self._started: Json | None = None
        self._result: Result | None = None
        self._reading = self._closed = self._over = False

    @property
    def result(self) -> Result:
        """How the command ended. Its `stdout` and `stderr` are empty, since the stream had them."""
        if not self._result:
            raise Error("the command has no result, since its output was not read to the end")
        return self._result

    def __aiter__(self) -> "AsyncStream":
        return self

    async def __anext__(self) -> Output:
        if output := await self._read():
            return output
        raise StopAsyncIteration

    async def __aenter__(self) -> "AsyncStream":
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Kills the command if it still runs, and returns when its processes are gone."""
        running = None if self._over else self._started
        self._closed = True
        if not self._reading:  # else another task or thread waits on the connection, and cancels it when it wakes
            self._cancel()
        if running:
            await await_end(self._client, running["runId"])

    def __del__(self) -> None:
        self._cancel()

    async def _read(self) -> Output | None:
        self._reading = True
        try:
            while not self._over and not self._closed:
                self._call = self._call or await self._client.begin("exec", self._request)
                notification, body = await self._call.receive()
                if notification == "run.output":
                    return output_from(body)
                if notification == "run.started":
                    self._started = body
                elif not notification:
                    if self._started and self._request.get("io") == "notifications":
                        body["notices"][:0] = self._started["notices"]
                    self._result, self._over = result_from(body), True
        except BaseException:
            self._cancel()
            raise
        finally:
            self._reading = False
            if self._closed:
                self._cancel()
        return None

    def _cancel(self) -> None:
        if self._call:
            self._call.cancel()
        if self._started and not self._over:
            self._cancelled.append(self._started["runId"])
        self._over = True
