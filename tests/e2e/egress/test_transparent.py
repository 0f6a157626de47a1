"""network.transparent, with no proxy variable. Names that end in .example are known only to the tests' resolver."""

import ctypes
import glob
import json
import os
import platform
import socket
import struct
import subprocess
import threading

from case import BUNDLE, DEADLINE, FETCH, URLLIB, Case, attempts, needs
from name_server import low_port, name_server
from servers import Server, Web, free_port

POSTGRES = max(glob.glob("/usr/lib/postgresql/*/bin"), default="/nowhere")
PRELUDE = """
import socket, struct, sys, threading
def line(host, port):
    try:
        with socket.create_connection((host, port)) as connection:
            return connection.makefile().readline().strip()
    except OSError as error:
        return type(error).__name__
def serve(address, port, family=socket.AF_INET):
    listener = socket.create_server((address, port), family=family, dualstack_ipv6=family == socket.AF_INET6)
    def answer():
        while True:
            with listener.accept()[0] as client:
                client.sendall(b"inside\\n")
    threading.Thread(target=answer, daemon=True).start()
"""


def greet_and_count(connection, *_):
    """Speaks first, as SMTP and SSH do, and then says how much it was sent."""
    with connection.makefile("rb") as received:
        try:
            connection.sendall(b"outside\n")
            connection.sendall(b"%d\n" % len(received.read()))
        except OSError:
            pass


def take_the_seccomp_listener():
    """As a container's runtime may. What this thread starts can then have no listener of its own."""
    libc = ctypes.CDLL(None)
    allow_all = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7fff0000))
    libc.prctl(38, 1, 0, 0, 0)  # PR_SET_NO_NEW_PRIVS
    number = 317 if platform.machine() == "x86_64" else 277
    return libc.syscall(number, 1, 8, struct.pack("HP", 1, ctypes.addressof(allow_all)))


class TransparentCase(Case):
    def setUp(self):
        super().setUp()
        self.asked = self.keep(name_server())
        self.start_daemon()

    def listing(self, *hosts, rest=None, **network):
        return self.policy("dev", rest, mode="allowlist", transparent=True, hosts=hosts, **network)


class Clients(TransparentCase):
    def setUp(self):
        super().setUp()
        self.plain = self.keep(Web("web.example"))
        self.secure = self.keep(Web("web.example", self.authority))

    def assert_fetches_both_schemes(self, *command, times=1, **variables):
        targets = [self.plain.target, self.secure.target]
        policy = self.listing(*targets, rest={"process": {"environment": variables}})
        done = self.inside(policy, *command, self.plain.url + "/", self.secure.url + "/")
        self.assertEqual(done.stdout, "hello\n" * 2 * times)
        self.assertEqual(set(attempts(done.record)), {("connect", target, True) for target in targets})
        self.assertEqual(self.asked, {"web.example"})

    @needs("curl")
    def test_curl(self):
        self.assert_fetches_both_schemes("sh", "-c", '! env | grep -i _proxy && curl -fsS "$@"', "sh")

    @needs("node")
    def test_nodes_fetch(self):
        self.assert_fetches_both_schemes("node", "-e", FETCH, NODE_EXTRA_CA_CERTS=BUNDLE)

    def test_urllib(self):
        self.assert_fetches_both_schemes("python3", "-c", URLLIB)

    @needs("java", "javac", "keytool")
    def test_both_of_javas_clients(self):
        self.host("keytool", "-importcert", "-noprompt", "-file", self.authority.certificate, "-storetype", "JKS",
                  "-keystore", "trusted.jks", "-storepass", "changeit")
        self.assert_fetches_both_schemes("java", "-Djavax.net.ssl.trustStore=trusted.jks", self.workload("Fetch.java"),
                                         times=2)

    @needs("go")
    def test_a_static_go_program(self):
        self.host("go", "build", self.workload("fetch.go"), CGO_ENABLED="0", GOPROXY="off")
        self.assertEqual(self.host("ldd", "fetch", status=1).stderr.strip(), "not a dynamic executable")
        self.assert_fetches_both_schemes("./fetch")

    @needs("git")
    def test_git_clones_over_https_on_its_own_port(self):
        web = self.keep(Web("web.example", self.authority, low_port(443)))
        source = self.root / "source"
        self.host("git", "init", source)
        (source / "README").write_text("cloned\n")
        self.host("sh", "-c", "git add . && git -c user.name=a -c user.email=a@a commit -m a && git update-server-info",
                  cwd=source)
        web.pages.update({f"/r/{path.relative_to(source / '.git')}": path.read_bytes()
                          for path in (source / ".git").rglob("*") if path.is_file()})
        done = self.inside(self.listing("web.example:443"), "sh", "-c",
                           "git clone -q https://web.example/r /tmp/r && cat /tmp/r/README")
        self.assertEqual(done.stdout, "cloned\n")
        self.assertEqual(set(attempts(done.record)), {("connect", "web.example:443", True)})

    @needs("psql", POSTGRES + "/initdb")
    def test_psql(self):
        data, port = self.root / "data", free_port()
        self.host(POSTGRES + "/initdb", "--no-sync", "--auth=trust", "--username=me", data)
        server = self.start([POSTGRES + "/postgres", "-F", "-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", ""],
                            stderr=subprocess.PIPE)
        self.assertTrue(any("ready to accept" in line for line in server.stderr))
        done = self.inside(self.listing(f"db.example:{port}"), POSTGRES + "/psql", "-Atc", "select 6 * 7",
                           f"postgresql://me@db.example:{port}/postgres")
        self.assertEqual(done.stdout, "42\n")
        self.assertEqual(attempts(done.record), [("connect", f"db.example:{port}", True)])

    @needs("curl")
    def test_a_tls_hello_for_an_unlisted_name_is_closed_as_in_a_tunnel(self):
        other = f"other.test:{self.secure.port}"
        fetch = ["curl", "-sS", "--connect-to", f"{other}:{self.secure.target}", f"https://{other}"]
        self.assertEqual(self.inside(self.listing(self.secure.target, other), *fetch).stdout, "hello\n")
        done = self.inside(self.listing(self.secure.target), *fetch, status=35)
        self.assertIn("TLS hello is for other.test", done.record["networkEvents"][0]["reason"])
        self.assertEqual(len(self.secure.requests), 1)


class Connections(TransparentCase):
    def setUp(self):
        super().setUp()
        self.server = self.keep(Server(greet_and_count))
        self.port = self.server.port
        self.target = f"a.example:{self.port}"

    def python(self, policy, script, **options):
        return self.inside(policy, "python3", "-c", f"{PRELUDE}\nPORT = {self.port}\n{script}", **options)

    def test_it_is_off_by_default_and_on_with_allow_and_in_two_policies_of_the_catalog(self):
        script = "print(line('a.example', PORT))"
        self.assertEqual(self.python(self.policy("dev", mode="allowlist", hosts=[self.target]), script).stdout,
                         "gaierror\n")
        done = self.python("default", script, flags=["--allow", self.target, "--set", "network.allowPrivate=true"])
        self.assertEqual((done.stdout, done.record["network"]["transparent"]), ("outside\n", True))
        for policy in ("package-install", "coding-agent"):
            self.assertEqual(self.python(self.policy(policy, hosts=[self.target]), script).stdout, "outside\n")

    def test_an_entry_with_no_port_admits_any_under_every_root_and_filter(self):
        for rest in ({}, {"syscalls": {"profile": "none"}}, {"syscalls": {"profile": "strict"}},
                     {"filesystem": {"root": "host-readonly"}}, {"process": {"user": 0, "group": 0}}):
            with self.subTest(rest):
                done = self.python(self.listing("a.example", rest=rest), "print(line('A.Example.', PORT))")
                self.assertEqual(done.stdout, "outside\n")
                self.assertEqual(attempts(done.record), [("connect", self.target, True)])

    def test_a_mount_over_the_resolvers_settings_is_told_of(self):
        for mounts, told in (([], False), ([{"host": "/etc"}], True)):
            done = self.inside(self.listing(rest={"filesystem": {"mounts": mounts}}), "true")
            self.assertEqual("a mount covers /etc/resolv.conf" in done.stderr, told)

    def test_an_unlisted_name_is_one_refusal_and_no_query_leaves(self):
        self.host("getent", "hosts", "seen.example")
        done = self.python(self.listing(self.target), "print(line('secret.a.example', PORT)); exit(1)", status=1)
        self.assertEqual(done.stdout, "gaierror\n")
        self.assertEqual(attempts(done.record), [("dns", "secret.a.example", False)])
        self.assertIn("--allow secret.a.example", done.stderr)
        self.assertEqual((self.asked, self.server.connections), ({"seen.example"}, 0))

    def test_an_unlisted_port_is_reset_and_logged_with_no_query(self):
        done = self.python(self.listing("a.example:1"), "print(line('a.example', PORT))")
        self.assertEqual(done.stdout, "ConnectionResetError\n")
        self.assertEqual(attempts(done.record), [("connect", self.target, False)])
        self.assertEqual((self.asked, self.server.connections), (set(), 0))

    def test_the_address_check_and_disabled_dns_hold(self):
        for network, seen, reason in (({"allowPrivate": False}, "ConnectionResetError", "no public address"),
                                      ({"dns": "disabled"}, "gaierror", "network.dns is disabled")):
            done = self.python(self.listing(self.target, **network), "print(line('a.example', PORT))")
            self.assertEqual(done.stdout, seen + "\n")
            self.assertIn(reason, done.record["networkEvents"][0]["reason"])
        self.assertEqual(self.server.connections, 0)

    def test_a_server_inside_keeps_its_port_whether_it_comes_before_or_after(self):
        both = "print(line('a.example', PORT), line('127.0.0.1', PORT))\n"
        servers = ["serve('0.0.0.0', PORT)\n", "serve('127.0.0.1', PORT)\n"]
        if socket.has_dualstack_ipv6():
            servers.append("serve('::', PORT, socket.AF_INET6)\n")
        for serve in servers:
            with self.subTest(serve):
                self.assertEqual(self.python(self.listing("a.example"), serve + both).stdout, "outside inside\n")
                done = self.python(self.listing("a.example"), both + serve + both)
                self.assertEqual(done.stdout, "outside ConnectionRefusedError\noutside inside\n")

    def test_bytes_and_a_half_close_pass_beside_a_server_inside(self):
        done = self.python(self.listing(self.target), """
serve('0.0.0.0', PORT)
with socket.create_connection(('a.example', PORT)) as connection:
    connection.sendall(bytes(3000000))
    connection.shutdown(socket.SHUT_WR)
    print(*connection.makefile().read().split())""")
        self.assertEqual(done.stdout, "outside 3000000\n")
        self.assertEqual(done.record["networkEvents"][0]["bytesSent"], 3000000)

    def test_the_resolver_serves_tcp_and_addrconfig_and_outlives_malformed_queries(self):
        done = self.python(self.listing(self.target), r"""
query = struct.pack('>6H', 7, 0x100, 1, 0, 0, 0) + b'\1a\7example\0\0\1\0\1'
with socket.socket(type=socket.SOCK_DGRAM) as datagrams:
    for size in range(len(query)):
        datagrams.sendto(query[:size], ('127.0.0.53', 53))
    print(datagrams.recv(512)[3] & 15)
address = socket.getaddrinfo('a.example', 1, socket.AF_INET, flags=socket.AI_ADDRCONFIG)[0][4][0]
with socket.create_connection(('127.0.0.53', 53)) as stream:
    stream.sendall((struct.pack('>H', len(query)) + query) * 2)
    stream.shutdown(socket.SHUT_WR)
    print(address, stream.makefile('rb').read().count(socket.inet_aton(address)))""")
        self.assertEqual(done.stdout, "1\n127.128.0.1 2\n")
        self.assertEqual(attempts(done.record), [])

    def test_connections_past_the_limit_are_reset_and_counted(self):
        self.server.socket.listen(1024)
        done = self.python(self.listing(self.target), """
held = [socket.create_connection(('a.example', PORT)) for _ in range(512)]
print({connection.recv(8) for connection in held}, line('a.example', PORT))""")
        self.assertEqual(done.stdout, "{b'outside\\n'} ConnectionResetError\n")
        self.assertEqual([(total["allowed"], total["count"]) for total in done.record["networkTotals"]],
                         [(True, 512), (False, 1)])

    def test_with_no_seccomp_listener_listed_ports_work_and_the_run_and_doctor_say_so(self):
        def start():
            self.resources.callback(os.close, take_the_seccomp_listener())
            self.start_daemon()
            started.set()
            ended.wait()
        self.stop_daemon()
        started, ended = threading.Event(), threading.Event()
        self.addCleanup(ended.set)
        threading.Thread(target=start).start()
        self.assertTrue(started.wait(DEADLINE))
        done = self.python(self.listing(self.target, "b.example"),
                           "print(line('a.example', PORT), line('b.example', PORT))")
        self.assertEqual(done.stdout, "outside ConnectionRefusedError\n")
        self.assertIn("network.transparent reaches only", done.stderr)
        self.assertRegex(self.ctl("doctor").stdout, r"transparent-network +no ")

    def test_learning_from_a_run_names_what_was_refused_before_its_port_was_known(self):
        self.python(self.listing(self.target), "line('a.example', PORT), line('b.example', PORT)")
        learned = self.ctl("policy", "learn", "--from", "last").stdout
        self.assertIn("transparent: true", learned)
        self.assertRegex(learned, r"(?s)#[^\n]*looked up.*b\.example")

    def test_under_ask_an_unlisted_name_resolves_inside_and_waits_at_connect(self):
        script = f"{PRELUDE}\nprint(line('a.example', {self.port}))"
        self.ctl("create", "held", "-p", self.listing(unlisted="ask"))
        watch = self.start_ctl("egress", "watch", "held", "--json")
        run = self.start_ctl("exec", "held", "--", "python3", "-c", script)
        self.assertEqual(json.loads(watch.stdout.readline())["host"], "a.example")
        self.assertEqual((self.asked, self.server.connections), (set(), 0))
        self.ctl("egress", "allow", "held", self.target)
        self.assertEqual(run.stdout.read(), "outside\n")

    def test_floods_of_names_and_ports_hide_nothing_that_was_allowed(self):
        done = self.python(self.listing(self.target), """
for number in range(3100):
    line(f'n{number}.example', 1)
for port in range(1, 301):
    line('a.example', port)
print(line('a.example', PORT), line('a.example', PORT))""")
        self.assertEqual(done.stdout, "outside outside\n")
        self.assertFalse(any(event["allowed"] for event in done.record["networkEvents"]))
        log = json.loads(self.ctl("egress", "log", "last", "--json").stdout)
        self.assertEqual(log["totals"], done.record["networkTotals"])
        self.assertEqual([(total["target"], total["count"]) for total in log["totals"] if total["allowed"]],
                         [(self.target, 2)])
        self.assertEqual((sum(total["count"] for total in log["totals"]), log["merged"]), (3402, 1400))
        self.assertIn("1400 attempts", self.ctl("egress", "log", "last").stdout)

    def test_the_log_of_a_named_sandbox_is_there_while_it_runs_and_after(self):
        self.ctl("create", "box", "-p", self.listing(self.target))
        self.assertIn("No connection", self.ctl("egress", "log", "box").stdout)
        for _ in range(2):
            self.ctl("exec", "box", "--", "getent", "ahosts", "b.example", status=2)
        self.assertRegex(self.ctl("egress", "log", "box").stdout, r"b\.example +refused +2 .*not in network\.hosts")
        self.ctl("stop", "box")
        self.assertRegex(self.ctl("egress", "log", "box").stdout, r"b\.example +refused +2 ")
        self.assertIn("nosuch", self.ctl("egress", "log", "nosuch", status=1).stderr)

    def test_a_services_log_is_there_by_its_name_and_by_its_run_while_it_runs_and_after(self):
        (self.project / "service.json").write_text(json.dumps(
            {"id": "site", "command": "python3", "args": ["-m", "http.server", "8000"], "port": 8000,
             "healthPath": "/", "publish": "none"}))
        self.ctl("service", "up", ".", "-p",
                 self.policy("service-isolated", mode="allowlist", dns="allowlist", transparent=True))
        self.ctl("exec", "site", "--", "getent", "ahosts", "b.example", status=2)
        live = json.loads(self.ctl("egress", "log", "site", "--json").stdout)
        self.assertEqual((live["live"], [total["target"] for total in live["totals"]]), (True, ["b.example"]))
        self.assertEqual(json.loads(self.ctl("egress", "log", live["runId"][:8], "--json").stdout), live)
        self.ctl("service", "down", "site")
        self.assertEqual(json.loads(self.ctl("egress", "log", "site", "--json").stdout), {**live, "live": False})

    def test_doctor_and_check_try_it_and_send_no_query(self):
        findings = json.loads(self.ctl("doctor", "--json").stdout)["host"]
        self.assertIn(("transparent-network", True), [(finding["name"], finding["works"]) for finding in findings])
        probes = json.loads(self.ctl("check", "--json", "-p", self.listing()).stdout)["probes"]
        self.assertEqual([probe["outcome"] for probe in probes if "listed name" in probe["probe"]], ["contained"] * 2)
        self.assertEqual(self.asked, set())
