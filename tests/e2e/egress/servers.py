"""Servers on loopback, each of which remembers what reached it."""

import base64
import collections
import contextlib
import http.client
import http.server
import socket
import socketserver
import subprocess
import threading
import urllib.parse

Request = collections.namedtuple("Request", "method path headers body")


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, handler, bound=None):
        super().__init__(("127.0.0.1", 0), handler)
        if bound:
            self.socket.close()
            self.socket = bound
            bound.listen()
        self.port = self.socket.getsockname()[1]
        self.connections = 0
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def verify_request(self, request, address):
        self.connections += 1
        return True

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def note(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(Request(self.command, self.path, self.headers, body))

    def reply(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in [("Content-Length", len(body)), *headers]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class PageHandler(Handler):
    def do_GET(self):
        self.note()
        page = self.server.pages.get(self.path.partition("?")[0])
        if callable(page):
            page(self)
        elif page is None:
            self.reply(404)
        else:
            self.reply(200, page, [("Content-Type", "text/html" if self.path.endswith("/") else "text/plain")])

    do_POST = do_GET


class Web(Server):
    """`pages` maps a path to its bytes, or to a function that answers. With an authority, it speaks TLS."""

    def __init__(self, name, authority=None, bound=None):
        self.authority = authority
        super().__init__(PageHandler, bound)
        self.pages = {"/": b"hello\n"}
        self.target = f"{name}:{self.port}"
        self.url = f"{'https' if authority else 'http'}://{self.target}"

    def finish_request(self, request, address):
        # Some clients are meant to turn the certificate down, or to be cut off.
        with contextlib.suppress(OSError):
            if self.authority:
                request = self.authority.server_context.wrap_socket(request, server_side=True)
            with request:
                super().finish_request(request, address)


class Sshd(Server):
    """Admits the holder of `key`, which is also its own host key."""

    def __init__(self, key):
        def serve(connection, *_):
            subprocess.run(["/usr/sbin/sshd", "-i", "-f", "/dev/null", "-h", key, "-oStrictModes=no",
                            f"-oAuthorizedKeysFile={key}.pub"], stdin=connection, stdout=connection)
        super().__init__(serve)


def pour(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


class ProxyHandler(Handler):
    def admitted(self):
        self.note()
        if self.headers["Proxy-Authorization"] == self.server.authorization:
            return True
        self.reply(407, headers=[("Proxy-Authenticate", "Basic")])
        return False

    def do_CONNECT(self):
        self.close_connection = True
        if self.admitted():
            with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as origin:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                threading.Thread(target=pour, args=(self.connection, origin), daemon=True).start()
                pour(origin, self.connection)

    def do_GET(self):
        if self.admitted():
            url = urllib.parse.urlsplit(self.path)
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", url.port)) as origin:
                origin.request("GET", url.path)
                response = origin.getresponse()
                self.reply(response.status, response.read())


class CompanyProxy(Server):
    """Takes every name to mean loopback, so it reaches outside.test, which is in no hosts file."""

    def __init__(self, user, password):
        self.authorization = "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
        super().__init__(ProxyHandler)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
