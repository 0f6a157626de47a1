"""Serves plain HTTP on loopback, then HTTPS with each STEM.pem and STEM.key. Prints the ports, and a free one."""

import socket
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = b"with the key" if self.headers["Authorization"] == "Bearer the-key" else b"without the key"
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def serve(stem=None):
    server = HTTPServer(("127.0.0.1", 0), Handler)
    if stem:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(f"{stem}.pem", f"{stem}.key")
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever).start()
    return server.server_port


ports = [serve(), *map(serve, sys.argv[1:])]
with socket.create_server(("127.0.0.1", 0)) as spare:
    ports.append(spare.getsockname()[1])
print(*ports, flush=True)
