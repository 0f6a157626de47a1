"""The resolver of the tests' own host."""

import contextlib
import os
import select
import socket
import struct
import threading
from pathlib import Path

SWITCH = Path("/etc/nsswitch.conf")


def low_port(number):
    """A socket that isolated.py has bound, while it still could."""
    return socket.socket(fileno=os.dup(int(os.environ[f"SANDBOXD_TEST_PORT_{number}"])))


def question_of(query):
    labels, at = [], 12
    while query[at]:
        labels.append(query[at + 1:at + 1 + query[at]].decode())
        at += 1 + query[at]
    return ".".join(labels), query[12:at + 5]


@contextlib.contextmanager
def name_server():
    """Every name is 127.0.0.1. It yields the set of those that were asked for."""
    asked = set()

    def serve():
        while server in select.select([server, ended], [], [])[0]:
            query, client = server.recvfrom(512)
            name, question = question_of(query)
            asked.add(name)
            record = struct.pack(">HHHIH4B", 0xc00c, 1, 1, 0, 4, 127, 0, 0, 1) if question[-4:-2] == b"\0\1" else b""
            server.sendto(query[:2] + struct.pack(">5H", 0x8180, 1, bool(record), 0, 0) + question + record, client)

    before = SWITCH.read_text()
    SWITCH.write_text(before.replace("hosts: files", "hosts: files dns"))
    ended, end = socket.socketpair()
    with low_port(53) as server, ended:
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield asked
        finally:
            end.close()
            thread.join()
            SWITCH.write_text(before)
