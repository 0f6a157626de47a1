"""The forwarder and the egress proxy, against relays that do nothing else. All traffic stays on loopback."""

import re
import shutil
import subprocess
from functools import partial
from pathlib import Path

from rig import Daemon, Rig, accepts, free_port, interleave, program, report, wait_until

HAPROXY = "HAProxy, splicing"
HAPROXY_HEAD = """global
 nbthread 1
 maxconn 256
 tune.pipesize 524288
defaults
 timeout connect 9s
 timeout client 1m
 timeout server 1m
"""


def listening(rig: Rig, port: int, command: list[str]) -> int:
    rig.background(command, stderr=subprocess.DEVNULL)
    wait_until(partial(accepts, port), command[0])
    return port


def haproxy(rig: Rig, target: int) -> int:
    port = free_port()
    settings = rig.write("relay.cfg", f"""{HAPROXY_HEAD}listen relay
 mode tcp
 option splice-request
 option splice-response
 bind unix@{rig.root}/relay.sock
 bind 127.0.0.1:{port}
 server only 127.0.0.1:{target}
""")
    return listening(rig, port, [program("haproxy"), "-db", "-f", settings])


def socat(rig: Rig, target: int) -> int:
    port = free_port()
    ends = [f"TCP-LISTEN:{port},bind=127.0.0.1,fork,reuseaddr,nodelay", f"TCP:127.0.0.1:{target},nodelay"]
    return listening(rig, port, [program("socat"), "-b262144", *ends])


def published(rig: Rig, daemon: Daemon, port: int, command: list[str]) -> int:
    rig.background(daemon.run("--publish", str(port), "--", *command))
    wait_until(lambda: [run["state"] for run in daemon.ask("status")["runs"]] == ["running"], "the server inside")
    return port


def figure(pattern: str, command: list[str]) -> float:
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL, text=True).stdout
    found = re.search(pattern, output)
    if not found or "errors" in output:
        raise SystemExit(output)
    return float(found[1])


def bulk(rig: Rig) -> None:
    stream = [program("python3"), str(shutil.copy(Path(__file__).with_name("stream.py"), rig.project))]
    daemon, origin, inside, tiny = rig.daemon("daemon"), free_port(), free_port(), free_port()
    listening(rig, origin, [*stream, "serve", str(origin)])
    published(rig, daemon, inside, [*stream, "serve", str(inside)])
    listening(rig, tiny, [program("tinyproxy"), "-d", "-c", rig.write(
        "tiny.conf", f"Port {tiny}\nListen 127.0.0.1\nTimeout 60\nMaxClients 8\nLogLevel Critical\n")])
    policy = rig.write("egress.yaml", "id: egress\nextends: default\n"
                                      f"network: {{mode: allowlist, hosts: ['127.0.0.1:{origin}']}}\n")
    named = rig.write("named.yaml", "id: named\nextends: default\nnetwork: {mode: allowlist, transparent: true, "
                                    f"hosts: ['localhost:{origin}'], hostPorts: [{origin}]}}\n")
    fetch = [*stream, "fetch", str(rig.count(2000) << 20)]

    def measure(title: str, commands: dict[str, list[str]]) -> None:
        contenders = {name: partial(figure, r"([\d.]+)", words) for name, words in commands.items()}
        report(title, "GB/s", interleave(rig.count(9), 0.1, dict(contenders)), HAPROXY)

    measure("bulk, TCP to TCP", {HAPROXY: [*fetch, str(haproxy(rig, origin))], "forwarder": [*fetch, str(inside)],
                                 "transparent": daemon.run("-p", named, "--", *fetch, str(origin), "transparent"),
                                 "socat": [*fetch, str(socat(rig, origin))], "no relay": [*fetch, str(origin)]})
    measure("bulk, TCP to a Unix socket", {HAPROXY: [*fetch, str(origin), f"{rig.root}/relay.sock"],
                                           "egress": daemon.run("-p", policy, "--", *fetch, str(origin), "egress"),
                                           "tinyproxy (TCP to TCP)": [*fetch, str(origin), str(tiny)]})


def requests(rig: Rig) -> None:
    def server(port: int) -> list[str]:
        settings = rig.write(f"project/{port}.cfg", f"{HAPROXY_HEAD}frontend web\n mode http\n bind 127.0.0.1:{port}\n"
                                                    " http-request return content-type text/plain string ok\n")
        return [program("haproxy"), "-db", "-f", settings]

    origin, inside = free_port(), free_port()
    listening(rig, origin, server(origin))
    published(rig, rig.daemon("daemon"), inside, server(inside))
    ports = {HAPROXY: haproxy(rig, origin), "forwarder": inside, "socat": socat(rig, origin), "no relay": origin}
    load = [program("wrk"), "-t1", "-c32", "-d1s"]
    contenders = {name: partial(figure, r"Requests/sec: *([\d.]+)", [*load, f"http://127.0.0.1:{port}/"])
                  for name, port in ports.items()}
    report("small requests on 32 connections", "requests/s", interleave(rig.count(9), 0.2, dict(contenders)), HAPROXY)
