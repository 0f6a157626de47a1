"""A host with rules, against HAProxy ending TLS, reading HTTP and making TLS anew. All traffic stays on loopback."""

import contextlib
import socket
import socketserver
import ssl
import subprocess
import threading
from collections.abc import Callable
from functools import partial

from relays import HAPROXY_HEAD, listening
from rig import Rig, free_port, interleave, program, report

PEER = "HAProxy, ending and re-making TLS"


def start_origin(rig: Rig, pem: str, megabytes: int) -> int:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    megabyte = bytes(range(256)) * 4096

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with contextlib.suppress(OSError), context.wrap_socket(self.request, server_side=True) as client:
                while request := client.recv(4096):
                    if request.startswith(b"GET /small"):
                        client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
                        continue
                    client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (megabytes << 20))
                    for _ in range(megabytes):
                        client.sendall(megabyte)

    server = rig.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler))
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever).start()
    rig.callback(server.shutdown)
    return int(server.server_address[1])


def through_rules(rig: Rig) -> None:
    pem, peer = str(rig.root / "origin.pem"), free_port()
    subprocess.run([program("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                    "-nodes", "-subj", "/CN=origin", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", pem,
                    "-out", pem], check=True, capture_output=True)
    origin = start_origin(rig, pem, rig.count(1000))
    listening(rig, peer, [program("haproxy"), "-db", "-f", rig.write("tls.cfg", f"""{HAPROXY_HEAD}listen relay
 mode http
 bind 127.0.0.1:{peer} ssl crt {pem}
 http-request deny unless METH_GET
 server only 127.0.0.1:{origin} ssl verify required ca-file {pem}
""")])
    daemon = rig.daemon("daemon", variables={"SSL_CERT_FILE": pem})
    listed = f"mode: allowlist, proxyEnv: true, hosts: ['127.0.0.1:{origin}'], " \
             "rules: [{host: 127.0.0.1, methods: [GET]}]"
    credential = f"credentials: [{{secret: KEY, url: 'https://127.0.0.1:{origin}', header: 'X-Key: {{}}'}}]"
    policies = {name: rig.write(f"{number}.yaml", f"id: read{number}\nextends: default\nnetwork: {{{network}}}\n")
                for number, (name, network) in enumerate({"rules": listed,
                                                          "rules and a credential": f"{listed}, {credential}"}.items())}

    def measure(title: str, unit: str, page: str, field: str, convert: Callable[[list[float]], float]) -> None:
        def run(before: list[str], port: int, *flags: str) -> float:
            # One cipher for the client's side of both.
            command = [*before, program("curl"), "-fsS", "--tls13-ciphers", "TLS_AES_128_GCM_SHA256", "--noproxy", "",
                       "-o", "/dev/null", "-w", f"%{{{field}}} ", *flags, f"https://127.0.0.1:{port}/{page}"]
            output = subprocess.run(command, check=True, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL,
                                    env={"KEY": "sk-" + "0123456789abcdef" * 3}).stdout
            return convert([float(word) for word in output.split()])

        contenders: dict[str, Callable[[], float]] = {PEER: partial(run, [], peer, "--cacert", pem)}
        for name, policy in policies.items():
            contenders[name] = partial(run, daemon.run("-p", policy, "--"), origin)
        contenders["no relay"] = partial(run, [], origin, "--cacert", pem)
        report(title, unit, interleave(rig.count(9), 0.1, contenders), PEER)

    measure("read TLS, one download", "GB/s", "large", "speed_download", lambda speeds: speeds[0] / 1e9)
    measure("read TLS, small requests in a row", "requests/s", f"small?[1-{rig.count(3000)}]", "time_total",
            lambda times: (len(times) - 1) / sum(times[1:]))
