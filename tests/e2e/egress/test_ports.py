"""A port of the host's inside, and a port of the sandbox's outside."""

import socket
import urllib.request

from case import DEADLINE, Case, attempts
from servers import Web, free_port

# Serves the project until its input ends.
SERVER = """
import http.server as h, socket, sys, threading
h.SimpleHTTPRequestHandler.log_message = lambda *_: None
h.HTTPServer.address_family = socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET
server = h.HTTPServer((sys.argv[1], int(sys.argv[2])), h.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print("listening", flush=True)
sys.stdin.read()
"""


class Ports(Case):
    def setUp(self):
        super().setUp()
        self.start_daemon()
        (self.project / "index.html").write_text("inside\n")

    def serve(self, port, address="127.0.0.1", flags=None):
        server = self.start_inside("package-install", "python3", "-c", SERVER, address, str(port),
                                   flags=["--publish", str(port)] if flags is None else flags)
        self.assertEqual(server.stdout.readline(), "listening\n")
        return server

    def finish(self, server):
        server.stdin.close()
        self.assertEqual(server.wait(DEADLINE), 0)

    def assert_served(self, port):
        with urllib.request.urlopen(f"http://127.0.0.1:{port}", timeout=DEADLINE) as response:
            self.assertEqual(response.read(), b"inside\n")

    def assert_closed(self, port):
        self.assertRaises(ConnectionRefusedError, socket.create_connection, ("127.0.0.1", port))

    def test_a_listed_host_port_appears_inside_in_the_plan_and_in_the_evidence_and_no_other_does(self):
        listed, unlisted = self.keep(Web("localhost")), self.keep(Web("localhost"))
        self.assertEqual(self.host("curl", "-sS", listed.url, unlisted.url).stdout, "hello\n" * 2)
        for extends in ("package-install", "default"):
            with self.subTest(extends):
                policy = self.policy(extends, hostPorts=[listed.port])
                self.assertRegex(self.ctl("plan", "-p", policy, "--", "true").stdout, rf"host ports\W+{listed.port}")
                done = self.inside(policy, "curl", "-sS", listed.url, unlisted.url, status=7)
                self.assertEqual(done.stdout, "hello\n")
                self.assertEqual(done.record["network"]["hostPorts"], [listed.port])
                self.assertEqual(attempts(done.record), [("host-port", listed.target, True)])
        self.assertEqual(unlisted.connections, 1)

    def test_a_server_inside_is_reached_only_while_published_and_the_plan_and_evidence_say_so(self):
        port = free_port()
        unpublished = self.serve(port, flags=[])
        self.assert_closed(port)
        self.finish(unpublished)

        self.assertRegex(self.ctl("plan", "--publish", port, "--", "true").stdout, rf"published ports\W+{port}")
        server = self.serve(port)
        self.assert_served(port)
        self.finish(server)
        self.assert_closed(port)
        self.assertEqual(self.last_record()["network"]["publishedPorts"], [port])

    def test_a_server_that_listens_only_on_ipv6_loopback_is_published_too(self):
        try:
            socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        except OSError:
            self.skipTest("needs IPv6")
        port = free_port()
        self.serve(port, "::1")
        self.assert_served(port)

    def test_the_proxy_makes_way_for_a_published_port(self):
        self.serve(3128)
        self.assert_served(3128)

    def test_a_port_in_use_refuses_the_run_and_is_free_again_once_its_holder_has_ended(self):
        port = free_port()
        holder = self.serve(port)
        evidence = self.root / "evidence.json"
        done = self.ctl("run", "--publish", port, "--evidence", evidence, "--", "echo", "ran", status=125)
        self.assertEqual(done.stdout, "")
        self.assertRegex(done.stderr, rf"{port}.* in use")
        self.assertIn('"not-executed"', evidence.read_text())
        self.assert_served(port)
        self.finish(holder)
        self.serve(port)
        self.assert_served(port)

    def test_a_port_that_only_root_may_have_is_not_blamed_on_a_holder(self):
        done = self.ctl("run", "--publish", 80, "--", "true", status=125)
        self.assertIn("1024", done.stderr)

    def test_a_port_cannot_lead_both_in_and_out(self):
        port = free_port()
        done = self.inside(self.policy(hostPorts=[port]), "true", flags=["--publish", port], status=125)
        self.assertIn("network.hostPorts", done.stderr)
