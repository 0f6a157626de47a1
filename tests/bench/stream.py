"""Both ends of the bulk benchmark. Neither copies what it carries, so the relay between them is what is measured.

  stream.py serve PORT
  stream.py fetch BYTES PORT [PROXY]     prints GB/s; PROXY is a port, "egress" for a sandbox's socket, or "transparent"
"""

import contextlib
import os
import socket
import struct
import sys
import time

CHUNK = 1 << 20


def serve(port: int) -> None:
    payload = os.memfd_create("payload")
    os.write(payload, bytes(CHUNK))
    with socket.create_server(("127.0.0.1", port)) as listener:
        while True:
            with listener.accept()[0] as client, contextlib.suppress(ConnectionError):
                left = int(client.recv(32) or 0)
                while left:
                    left -= os.sendfile(client.fileno(), payload, 0, min(left, CHUNK))


def ask_resolver_for_localhost() -> str:
    """Past /etc/hosts, a listed `localhost` is the one name that leads to the host with no resolver there."""
    with socket.socket(type=socket.SOCK_DGRAM) as asking:
        asking.sendto(struct.pack(">6H", 1, 0, 1, 0, 0, 0) + b"\x09localhost\0\0\1\0\1", ("127.0.0.53", 53))
        return socket.inet_ntoa(asking.recv(512)[-4:])


def connect(port: int, proxy: str | None) -> socket.socket:
    if proxy == "transparent":
        return socket.create_connection((ask_resolver_for_localhost(), port))
    if proxy == "egress" or (proxy and proxy.startswith("/")):
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(os.environ["SANDBOX_EGRESS_SOCKET"] if proxy == "egress" else proxy)
    else:
        connection = socket.create_connection(("127.0.0.1", int(proxy or port)))
    if proxy and not proxy.startswith("/"):
        connection.sendall(f"CONNECT 127.0.0.1:{port} HTTP/1.1\r\n\r\n".encode())
        if b" 200 " not in connection.recv(4096):
            raise SystemExit("the proxy refused")
    return connection


def fetch(size: int, port: int, proxy: str | None) -> None:
    buffer = bytearray(CHUNK)
    with connect(port, proxy) as connection:
        discard = socket.MSG_TRUNC if connection.family == socket.AF_INET else 0
        began, left = time.perf_counter(), size
        connection.sendall(str(size).encode())
        while left:
            count = connection.recv_into(buffer, CHUNK, discard)
            if not count:
                raise SystemExit("the stream ended early")
            left -= count
        print(size / (time.perf_counter() - began) / 1e9)


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve(int(sys.argv[2]))
    else:
        fetch(int(sys.argv[2]), int(sys.argv[3]), sys.argv[4] if len(sys.argv) > 4 else None)
