"""A socket to the daemon. This is all that differs between the blocking classes and those for asyncio."""

import asyncio
import os
import socket

from . import _daemon

_BLOCK_BYTES = 1 << 16


class Channel:
    """Its coroutines block, and never suspend. So neither does a coroutine that awaits only these."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket, self._process = connection, os.getpid()

    @classmethod
    async def open(cls, named: str | None) -> "Channel":
        return cls(_daemon.connect(named))

    async def send(self, data: bytes) -> None:
        self._socket.sendall(data, socket.MSG_NOSIGNAL)

    async def receive(self) -> bytes:
        return self._socket.recv(_BLOCK_BYTES)

    def close(self) -> None:
        # The daemon must see the end even if a forked child holds the descriptor too, and not when that child lets go.
        if self._process == os.getpid():
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()


def _close_unwanted(connecting: asyncio.Future[socket.socket]) -> None:
    if not connecting.exception():
        connecting.result().close()


class AsyncioChannel(Channel):
    @classmethod
    async def open(cls, named: str | None) -> "Channel":
        connecting = asyncio.get_running_loop().run_in_executor(None, _daemon.connect, named)
        try:
            connection = await asyncio.shield(connecting)
        except asyncio.CancelledError:
            connecting.add_done_callback(_close_unwanted)
            raise
        connection.setblocking(False)
        return cls(connection)

    async def send(self, data: bytes) -> None:
        await asyncio.get_running_loop().sock_sendall(self._socket, data)

    async def receive(self) -> bytes:
        # `sock_recv` does not yield while there is data, so a talkative command would hold up every other task.
        await asyncio.sleep(0)
        return await asyncio.get_running_loop().sock_recv(self._socket, _BLOCK_BYTES)
