"""send.py URL TEXT...: writes each text to a tunnel of its own, and prints the statuses that came back on each.

"|" parts the requests of one text, and is not sent.
"""

import json
import os
import re
import socket
import ssl
import sys
import urllib.parse


def statuses(url, text):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(os.environ["SANDBOX_EGRESS_SOCKET"])
    connection.sendall(f"CONNECT {url.netloc} HTTP/1.1\r\n\r\n".encode())
    if b" 200 " not in connection.recv(4096):
        sys.exit("no tunnel")
    if url.scheme == "https":
        connection = ssl.create_default_context().wrap_socket(connection, server_hostname=url.hostname)
    connection.sendall(text.replace("|", "").encode())
    found = []
    with connection, connection.makefile("rb") as answers:
        while len(found) <= text.count("|") and (line := answers.readline()):
            found.append(int(line.split()[1]))
            head = b"".join(iter(answers.readline, b"\r\n"))
            answers.read(int(re.search(rb"Content-Length: (\d+)", head)[1]))
    return found


print(json.dumps([statuses(urllib.parse.urlsplit(sys.argv[1]), text) for text in sys.argv[2:]]))
