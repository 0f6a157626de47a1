"""Makes a CONNECT for each line of its input, all at once. Prints each status, and "closed" when a tunnel ends."""

import os
import socket
import sys
import threading


def connect(target):
    with socket.socket(socket.AF_UNIX) as egress:
        egress.connect(os.environ["SANDBOX_EGRESS_SOCKET"])
        egress.sendall(f"CONNECT {target} HTTP/1.1\r\n\r\n".encode())
        status = egress.recv(4096).split()[1].decode()
        os.write(1, f"{target} {status}\n".encode())
        if status == "200" and not egress.recv(1):
            os.write(1, f"{target} closed\n".encode())


for line in sys.stdin:
    threading.Thread(target=connect, args=(line.strip(),), daemon=True).start()
