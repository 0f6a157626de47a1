"""Answers with what it can see of its sandbox."""

import json
import os
import signal
import socket
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def surroundings() -> dict[str, object]:
    return {
        "message": "Hello from a sandbox",
        "runtime": os.environ.get("SANDBOX_RUNTIME"),
        "user": os.getuid(),
        "networkInterfaces": [name for _, name in socket.if_nameindex()],
        "canWriteOwnCode": os.access(__file__, os.W_OK),
    }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path == "/":
            self.answer(surroundings())
        elif self.path == "/health":
            self.answer({"healthy": True})
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def answer(self, content: dict[str, object]) -> None:
        body = json.dumps(content, indent=2).encode() + b"\n"
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        # Health checks would crowd everything else out of the log.
        if getattr(self, "path", None) != "/health":
            super().log_request(code, size)


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    port = int(os.environ["SANDBOX_PORT"])
    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        print(f"listening on port {port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
