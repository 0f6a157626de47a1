"""Hosts for which the daemon ends TLS: who trusts its authority, and credentials for clients that call the real URL."""

import gzip
import json
import queue
import secrets
import shutil

from authority import Authority
from case import BUNDLE, DEADLINE, FETCH, URLLIB, WORKLOADS, Case, attempts, needs
from packages import publish_wheel
from servers import Web, free_port

EXTRA = "/run/sandbox/trust/extra.pem"


class ReadCase(Case):
    def setUp(self):
        super().setUp()
        self.start_daemon()
        self.key = self.environment["API_KEY"] = "real/key-" + secrets.token_hex(16)
        self.api = self.keep(Web("api.test", self.authority))
        self.api.pages["/v1/models"] = b"models\n"
        self.url = self.api.url + "/v1/models"

    def credential(self, api=None, path="/v1", **more):
        return {"secret": "API_KEY", "url": (api or self.api).url + path, "header": "Authorization: Bearer {}", **more}

    def agent(self, **network):
        return self.policy(**{"credentials": [self.credential()], **network})

    def keys_seen(self, api=None):
        return [request.headers.get_all("Authorization") for request in (api or self.api).requests]


class Clients(ReadCase):
    """Each fetches from a host that is read, and from one that is not, which it must still trust."""

    def assert_trusts_both(self, script, times=1, **network):
        other = self.keep(Web("other.test", self.authority))
        done = self.inside(self.agent(hosts=[other.target], **network), "sh", "-c",
                           f'for url in {self.url} {other.url}/; do {script} "$url" || exit; done')
        self.assertEqual(done.stdout, "models\n" * times + "hello\n" * times)
        self.assertEqual(self.keys_seen(), [[f"Bearer {self.key}"]] * times)
        self.assertEqual(set(attempts(done.record)),
                         {("credential", self.api.target, True), ("connect", other.target, True)})

    @needs("curl", "wget")
    def test_curl_and_wget_with_the_variables_and_with_only_the_systems_file(self):
        self.assert_trusts_both('curl -fsS "$url" && env -u SSL_CERT_FILE -u CURL_CA_BUNDLE curl -fsS "$url" && '
                                "env -u SSL_CERT_FILE wget -nv -O-", times=3)

    def test_python_also_when_it_is_strict(self):
        strict = "import ssl\nc = ssl.create_default_context()\nc.verify_flags |= ssl.VERIFY_X509_STRICT\n"
        (self.project / "get.py").write_text(strict + URLLIB.replace("(url)", "(url, context=c)"))
        (self.project / "vendored.py").write_text(
            "import sys\nfrom pip._vendor import requests\nprint(requests.get(sys.argv[1]).text, end='')")
        self.assert_trusts_both('python3 get.py "$url" && python3 vendored.py', times=2)

    @needs("pip3")
    def test_pip_installs(self):
        publish_wheel(self.api, "tiny", "print('imported')", index="/v1")
        install = f"pip3 install -q --disable-pip-version-check -i {self.api.url}/v1 -t lib tiny && python3 lib/tiny.py"
        self.assertEqual(self.inside(self.agent(), "sh", "-c", install).stdout, "imported\n")

    @needs("node")
    def test_node(self):
        (self.project / "get.js").write_text(FETCH.replace("slice(1)", "slice(2)"))
        own = {"process": {"environment": {"NODE_EXTRA_CA_CERTS": BUNDLE}}}
        self.assert_trusts_both("node get.js", rest=own, transparent=True)

    @needs("java", "javac")
    def test_both_of_javas_clients(self):
        self.assert_trusts_both("java " + self.workload("Fetch.java"), times=2)

    @needs("go")
    def test_a_static_go_program(self):
        self.host("go", "build", self.workload("fetch.go"), CGO_ENABLED="0")
        self.assert_trusts_both("./fetch")


class Trust(ReadCase):
    def test_the_users_own_authority_stays_trusted_and_nothing_else_of_its_file_is_copied(self):
        private = Authority("private")
        web = self.keep(Web("web.test", private))
        (self.project / "own.pem").write_text((private.folder / "authority.key").read_text() +
                                              private.certificate.read_text())
        call = ["sh", "-c", f"curl -fsS {self.url} {web.url} && ! grep -r PRIVATE /run/sandbox/trust"]
        self.inside(self.agent(hosts=[web.target]), *call, status=60)
        policy = self.agent(hosts=[web.target], rest={"process": {"environment": {"SSL_CERT_FILE": "own.pem"}}})
        self.assertEqual(self.inside(policy, *call).stdout, "models\nhello\n")

    def test_each_sandbox_and_each_start_has_an_authority_of_its_own_and_a_plain_one_has_none(self):
        call = ["sh", "-c", f"curl -fsS {self.url} >&2 && cat {EXTRA}"]
        seen = [self.inside(self.agent(), *call).stdout for _ in range(2)]
        self.ctl("create", "-p", "mine", "box")
        seen.append(self.ctl("exec", "box", "--", *call).stdout)
        self.ctl("stop", "box")
        seen.append(self.ctl("exec", "box", "--", *call).stdout)
        self.assertEqual(len(set(seen)), 4)
        self.assert_never_stored("PRIVATE KEY")
        self.assert_never_stored(self.key)
        self.inside(self.policy(hosts=[self.api.target]), "sh", "-c", f'! test -e {EXTRA} && test -z "$SSL_CERT_FILE"')

    def test_a_service_calls_the_real_url_also_after_a_restart(self):
        shutil.copy(WORKLOADS / "relay_service.py", self.project)
        (self.project / "service.json").write_text(json.dumps(
            {"id": "relay", "command": "python3", "entrypoint": "relay_service.py", "port": free_port(),
             "publish": "proxy"}))
        policy = self.agent(extends="service-isolated", mode="allowlist", proxyEnv=True,
                            rest={"process": {"environment": {"API_BASE_URL": self.api.url + "/v1"}}})
        self.ctl("service", "up", "-p", policy, self.project)
        for then in ("restart", "down"):
            self.assertEqual(self.ctl("service", "call", "relay", "/").stdout, "sandboxd-placeholder models\n")
            self.ctl("service", then, "relay")
        self.assertEqual(self.keys_seen(), [[f"Bearer {self.key}"]] * 2)

    def test_an_origin_with_an_untrusted_certificate_gets_no_request(self):
        api = self.keep(Web("api.test", Authority("private")))
        done = self.inside(self.agent(credentials=[self.credential(api)]), "curl", "-ksS", "-w", "%{http_code}",
                           api.url + "/v1/models")
        self.assertRegex(done.stdout, r"(?s)certificate is refused.*502$")
        self.assertEqual((api.connections, api.requests), (1, []))

    def test_a_client_that_trusts_only_its_own_list_is_told_why_it_failed(self):
        shutil.copy(self.authority.certificate, self.project / "pinned.pem")
        done = self.inside(self.agent(), "curl", "-sS", "--cacert", "pinned.pem", self.url, status=60)
        self.assertIn("the daemon ends TLS for this host", done.stderr)
        self.assertEqual(attempts(done.record), [("connect", self.api.target, False)])


class RealUrl(ReadCase):
    def test_the_key_goes_only_under_the_path_and_only_over_tls(self):
        code = "curl -s -o /dev/null -w '%{http_code} ' --path-as-is -H \"Authorization: Bearer $API_KEY\""
        urls = [self.url, self.api.url + "/", self.api.url + "/v1x", self.api.url + "/v1/../x"]
        script = ["sh", "-c", "".join(f"{code} {url}; " for url in urls) + f"{code} -X TRACE {self.url}"]
        credentials = [self.credential(placeholder="sk-fake")]
        self.assertEqual(self.inside(self.agent(credentials=credentials), *script).stdout, "200 403 403 403 403 ")
        done = self.inside(self.agent(credentials=credentials, hosts=[self.api.target]), *script)
        self.assertEqual(done.stdout, "200 200 404 404 403 ")
        self.assertEqual(self.keys_seen(), [[f"Bearer {self.key}"]] * 2 + [["Bearer sk-fake"]] * 3)

        plain = self.keep(Web("api.test"))
        credentials = [self.credential(url=f"https://{plain.target}")]
        self.inside(self.agent(credentials=credentials, hosts=[plain.target]), "curl", "-fsS", plain.url)
        self.assertEqual(self.keys_seen(plain), [None])

    def test_an_origin_on_loopback_answers_at_its_own_url(self):
        for api in (self.keep(Web("localhost", self.authority)), self.keep(Web("127.0.0.1"))):
            done = self.inside(self.agent(credentials=[self.credential(api, "")]), "curl", "-fsS", api.url)
            self.assertEqual((done.stdout, self.keys_seen(api)), ("hello\n", [[f"Bearer {self.key}"]]))

    def test_rules_hold_for_a_credential_too(self):
        rules = [{"host": "api.test", "methods": ["GET"]}]
        for more in ({}, {"urlVariable": "URL"}):
            done = self.inside(self.agent(credentials=[self.credential(**more)], rules=rules), "sh", "-c",
                               f'for m in GET POST; do curl -fs -X $m "${{URL-{self.api.url}/v1}}/models"; done',
                               status=22)
            self.assertEqual(done.stdout, "models\n")
        self.assertEqual([request.method for request in self.api.requests], ["GET"] * 2)

    def test_an_echoed_key_is_blanked_in_head_and_body_though_the_client_asks_for_compression(self):
        def echo(handler):
            header = handler.headers["Authorization"]
            body, zipped = header.encode(), "gzip" in handler.headers["Accept-Encoding"]
            handler.reply(200, gzip.compress(body) if zipped else body,
                          [("X-Echo", header), ("Content-Encoding", "gzip" if zipped else "identity")])

        self.api.pages["/v1/echo"] = echo
        done = self.inside(self.agent(), "curl", "-isS", "--compressed", self.api.url + "/v1/echo")
        self.assertEqual(done.stdout.count("Bearer " + "*" * len(self.key)), 2)
        self.assertEqual(self.keys_seen(), [[f"Bearer {self.key}"]])

    def test_each_event_arrives_before_the_next_is_sent_and_a_key_in_two_chunks_is_blanked(self):
        chunks = queue.Queue()

        def stream(handler):
            handler.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
            for chunk in iter(lambda: chunks.get(timeout=DEADLINE), None):
                handler.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk.encode()))

        self.api.pages["/v1/events"] = stream
        client = self.start_inside(self.agent(), "curl", "-sSN", self.api.url + "/v1/events")
        for sent, got in [("data: real\n", "data: real\n"), ("one\n" + self.key[:9], "one\n"),
                          (self.key[9:] + "\n", "*" * len(self.key) + "\n")]:
            chunks.put(sent)
            self.assertEqual(client.stdout.readline(), got)
        for last in ("real", "", None):
            chunks.put(last)
        self.assertEqual((client.stdout.read(), client.wait(DEADLINE)), ("real", 0))

    def test_large_bodies_pass_whole_in_both_directions(self):
        data = secrets.token_bytes(5 << 20)
        (self.project / "data").write_bytes(data)
        self.api.pages["/v1/back"] = lambda handler: handler.reply(200, handler.server.requests[-1].body)
        self.inside(self.agent(), "sh", "-c", f"curl -fsS --data-binary @data {self.api.url}/v1/back | cmp - data")
