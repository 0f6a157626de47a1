"""A service that does what each request's path says: /ACTION/ARGUMENT."""

import os
import signal
import socket
import socketserver
import subprocess
import sys
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote_to_bytes

LIFE = os.urandom(8).hex()


def say(text):
    sys.stdout.buffer.write(text)
    sys.stdout.buffer.flush()


class Handler(BaseHTTPRequestHandler):
    health = 200

    def do_GET(self):
        action, _, argument = self.path[1:].partition("/")
        if action == "stream":
            return self.stream()
        body = str(getattr(self, "on_" + action)(unquote_to_bytes(argument))).encode()
        status = Handler.health if action == "health" else 200
        self.wfile.write(b"HTTP/1.0 %d -\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body))
        if action == "exit":
            signal.setitimer(signal.ITIMER_REAL, 0.3)  # once a health check has surely had its answer

    def stream(self):
        self.wfile.write(b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\nhello")
        while piece := self.rfile.read1():
            self.wfile.write(piece)
        self.wfile.write(b"bye")

    def on_health(self, _):
        pass

    def on_life(self, _):
        return LIFE

    def on_feel(self, status):
        Handler.health = int(status)

    def on_exit(self, code):
        Handler.code = int(code)

    def on_say(self, text):
        say(text)

    def on_count(self, last):
        say(b"".join(b"line %d\n" % number for number in range(int(last) + 1)))

    def on_variable(self, name):
        value = os.environb.get(name, b"unset")
        say(b"it is " + value + b"\n")
        return value.decode()

    def on_place(self, _):
        return f"{os.getcwd()} {os.access('.', os.W_OK)} {sys.argv[1:]}"

    def on_reach(self, port):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", int(port))) == 0

    def on_knock(self, times):
        """At the egress socket, for its own port, which no policy lists."""
        for _ in range(int(times)):
            with socket.socket(socket.AF_UNIX) as egress:
                egress.connect(os.environ["SANDBOX_EGRESS_SOCKET"])
                egress.sendall(b"CONNECT 127.0.0.1:%s HTTP/1.1\r\n\r\n" % os.environb[b"SANDBOX_PORT"])
                answer = egress.recv(4096)
        return answer.split()[1].decode()

    def on_relink(self, target):
        os.unlink(os.environ["SANDBOX_SOCKET"])
        os.symlink(target, os.environ["SANDBOX_SOCKET"])
        return os.readlink(os.environ["SANDBOX_SOCKET"])

    def on_detach(self, mark):
        subprocess.run(["sh", "-c", "(setsid sh -c 'trap \"\" TERM; sleep 1000; :' \"$0\" &)", mark], check=True)


class TcpServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    request_queue_size = 1024


def terminated(*_):
    os.write(1, b"got SIGTERM\n")
    if "stubborn" not in sys.argv:
        os._exit(0)


if os.path.exists("broken"):
    with open("broken", "rb") as words:
        say(words.read())
    sys.exit(3)
signal.signal(signal.SIGTERM, terminated)
signal.signal(signal.SIGALRM, lambda *_: os._exit(Handler.code))
if "SANDBOX_SOCKET" in os.environ:
    server = socketserver.ThreadingUnixStreamServer(os.environ["SANDBOX_SOCKET"], Handler)
else:
    server = TcpServer(("127.0.0.1", int(os.environ["SANDBOX_PORT"])), Handler)
server.handle_error = lambda *_: None
server.serve_forever(0.05)
