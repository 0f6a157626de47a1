"""A service that answers each request with its own key's variable and what the API says."""

import http.server
import os
import urllib.request


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        with urllib.request.urlopen(os.environ["API_BASE_URL"] + "/models") as answer:
            body = os.environb[b"API_KEY"] + b" " + answer.read()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)


http.server.HTTPServer(("127.0.0.1", int(os.environ["SANDBOX_PORT"])), Handler).serve_forever()
