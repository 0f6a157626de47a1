"""JSON-RPC to the daemon. Each open call has a connection to itself, and closing that is how a call is cancelled."""

import json
import os

from ._channel import Channel
from ._errors import CallFailed, DaemonUnavailable
from ._wire import Json, to_text

_MAX_REQUEST_BYTES = 8 << 20
_MAX_IDLE_CHANNELS = 4
_RECONNECTS = 3
_GONE = "the daemon went away before it answered; see why with: journalctl --user -u sandboxd, or in its daemon.log"

_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Client:
    """Threads and tasks may share one."""

    def __init__(self, channel_type: type[Channel], socket: str | None) -> None:
        self.channel_type, self.socket = channel_type, socket
        self._idle: list[Channel] = []
        self._process = os.getpid()
        self._closed = False

    async def begin(self, method: str, params: Json) -> "Call":
        """Returns once the daemon has begun to answer."""
        request = _to_json({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"
        if len(request) > _MAX_REQUEST_BYTES:
            raise CallFailed(f"the request is larger than the limit of {_MAX_REQUEST_BYTES} bytes; "
                             "pass large input through write_file")
        # A daemon may have left since the channel was opened. Only a request that it never read is sent again: such a
        # one resets the connection, while one that it read only ends it.
        for _ in range(_MAX_IDLE_CHANNELS + _RECONNECTS):
            channel = self._take_idle() or await self.channel_type.open(self.socket)
            try:
                await channel.send(request)
                return Call(self, channel, await channel.receive())
            except ConnectionError:
                channel.close()
            except BaseException:
                channel.close()
                raise
        raise DaemonUnavailable(_GONE)

    async def call(self, method: str, params: Json) -> Json:
        call = await self.begin(method, params)
        while True:
            notification, body = await call.receive()
            if not notification:
                return body

    def give_back(self, channel: Channel) -> None:
        if self._closed or len(self._idle) >= _MAX_IDLE_CHANNELS:
            channel.close()
        else:
            self._idle.append(channel)

    def close(self) -> None:
        self._closed = True
        while channel := self._take_idle():
            channel.close()

    def _take_idle(self) -> Channel | None:
        if self._process != os.getpid():  # they are the parent's
            self._process, inherited, self._idle = os.getpid(), self._idle, []
            for channel in inherited:
                channel.close()
        try:
            return self._idle.pop()
        except IndexError:
            return None


class Call:
    def __init__(self, client: Client, channel: Channel, received: bytes) -> None:
        self._client = client
        self._channel: Channel | None = channel
        self._buffer = bytearray(received)

    async def receive(self) -> tuple[str | None, Json]:
        """A notification's method and parameters or, at last, None and the result. A failure cancels the call."""
        channel = self._channel
        assert channel
        try:
            message = await self._next_message(channel)
        except BaseException:
            self.cancel()
            raise
        if "method" in message:
            return message["method"], message["params"]
        self._channel = None
        self._client.give_back(channel)
        if "error" in message:
            raise CallFailed(to_text(message["error"]["message"]))
        return None, message["result"]

    def cancel(self) -> None:
        channel, self._channel = self._channel, None
        if channel:
            channel.close()

    async def _next_message(self, channel: Channel) -> Json:
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            try:
                self._buffer += await channel.receive()
            except ConnectionError as error:
                raise DaemonUnavailable(_GONE) from error
            if len(self._buffer) == searched:
                raise DaemonUnavailable(_GONE)
        try:
            message = json.loads(self._buffer[:end].decode())
        except ValueError:
            message = None
        if not isinstance(message, dict) or "jsonrpc" not in message:
            raise DaemonUnavailable("what listens at the socket is not sandboxd; check socket= and SANDBOXD_SOCKET")
        del self._buffer[:end + 1]
        return message
