"""network.rules, with real clients and with requests written by hand."""

import json
import shlex
import subprocess

from case import Case, attempts, needs
from servers import CompanyProxy, Web

READING = {"methods": ["GET", "HEAD"], "paths": ["/docs"]}


class Rules(Case):
    def setUp(self):
        super().setUp()
        self.web = self.keep(Web("web.test", self.authority))
        self.web.pages.update({"/docs/a": b"a\n", "/secret": b"secret\n"})

    def ruled(self, *rules, web=None, **network):
        web = web or self.web
        return self.policy(**{"hosts": [web.target], **network}, rules=[{"host": web.target, **rule} for rule in rules])

    def seen(self, web=None):
        return [(request.method, request.path) for request in (web or self.web).requests]

    def send(self, policy, *connections, web=None):
        """Writes each text to a connection of its own, and gives the statuses that came back on each."""
        web = web or self.web
        done = self.inside(policy, "python3", self.workload("send.py"), web.url, *connections)
        return json.loads(done.stdout)

    def git_server(self):
        bare = self.root / "repository.git"
        self.host("git", "init", "--bare", "-b", "main", bare)
        self.host("git", "config", "http.receivepack", "true", cwd=bare)

        def backend(handler):
            path, _, query = handler.path.partition("?")
            answer = subprocess.run(
                ["git", "http-backend"], input=handler.server.requests[-1].body, capture_output=True, check=True,
                env={**self.environment, "GIT_PROJECT_ROOT": str(self.root), "GIT_HTTP_EXPORT_ALL": "1",
                     "PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": handler.command,
                     "CONTENT_TYPE": handler.headers.get("Content-Type", ""),
                     "GIT_PROTOCOL": handler.headers.get("Git-Protocol", "")})
            head, _, body = answer.stdout.partition(b"\r\n\r\n")
            handler.reply(200, body, [line.split(": ", 1) for line in head.decode().split("\r\n")])

        for name in ("info/refs", "git-upload-pack", "git-receive-pack"):
            self.web.pages[f"/repository.git/{name}"] = backend
        return bare

    @needs("git")
    def test_git_fetches_and_its_push_gets_a_403_that_names_the_rule(self):
        self.start_daemon()
        bare = self.git_server()
        reading = [{"methods": ["GET"], "paths": ["/repository.git"]},
                   {"methods": ["POST"], "paths": ["/repository.git/git-upload-pack"]}]
        work = ["sh", "-c", f"git clone -q {self.web.url}/repository.git /tmp/r && cd /tmp/r && git fetch -q && "
                "git log --all --format=%s && git -c user.name=t -c user.email=t@git.test commit -q --allow-empty"
                " -m One && git push -q origin HEAD:main"]
        self.inside(self.ruled(*reading, {"methods": ["POST"]}), *work)

        done = self.inside(self.ruled(*reading), *work, status=128)
        self.assertEqual(done.stdout, "One\n")
        self.assertRegex(done.stderr, r"remote: .*no rule allows a git push: network\.rules\[0\] allows GET to web")
        self.assertIn("403", done.stderr)
        self.assertEqual(self.host("git", "rev-list", "--count", "main", cwd=bare).stdout, "1\n")
        self.assertEqual(self.send("mine", "POST /repository.git/git-receive-pack HTTP/1.1\r\n\r\n"), [[403]])
        self.assertEqual(self.seen().count(("POST", "/repository.git/git-receive-pack")), 1)

    def test_a_refusal_is_logged_and_the_flag_that_the_run_advises_allows_it(self):
        self.start_daemon()
        call = ["curl", "-fsS", "-d", "x", self.web.url + "/secret?token=abc"]
        done = self.inside(self.ruled(READING), *call, status=22)
        event, = done.record["networkEvents"]
        self.assertEqual((event["allowed"], event["method"], event["path"]), (False, "POST", "/secret"))
        self.assertIn(f"network.rules[0] allows GET, HEAD to {self.web.target} under /docs", done.stderr)
        self.assertEqual(done.record["network"]["readHosts"], ["web.test"])
        self.assertIn("reads the requests to web.test", " ".join(done.record["plan"]).replace(":", ""))
        self.assertEqual(self.web.connections, 0)

        flags = shlex.split(done.stderr.partition("allow it with: ")[2].splitlines()[0])
        done = self.inside("mine", *call, flags=flags)
        self.assertEqual(done.stdout, "secret\n")
        event, = done.record["networkEvents"]
        self.assertEqual((event["rule"], event.get("path")), ("network.rules[1]", None))

    def test_no_spelling_of_a_path_leaves_the_rule(self):
        self.start_daemon()
        paths = ["/secret", "/docsecret", "/docs/../secret", "/docs/%2e%2E/secret", "/docs/%252e%252e/secret",
                 "/docs/..%2fsecret", "/docs/..;/secret", "/docs\\..\\secret", "/docs%2f../secret", "//docs/a",
                 "/docs/%c0%ae%c0%ae/secret", "/secret?/docs", "/secret#/docs", "/docs/%00", "/DOCS/a",
                 f"{self.web.url}/secret"]
        requests = [f"GET {path} HTTP/1.1\r\n\r\n" for path in paths]
        self.send(self.policy(hosts=[self.web.target]), *requests)
        self.assertEqual(len(self.seen()), len(paths))
        self.web.requests.clear()

        statuses = self.send(self.ruled(READING), *requests, "GET /%64ocs/a?%2e%2e HTTP/1.1\r\n\r\n")
        self.assertEqual(statuses, [[403]] * len(paths) + [[200]])
        self.assertEqual(self.seen(), [("GET", "/docs/a?%2e%2e")])

    def test_headers_override_nothing_and_a_second_host_is_refused(self):
        self.start_daemon()
        overrides = "Host: other.test\r\nX-HTTP-Method-Override: DELETE\r\nx_original_url: /secret\r\n" \
                    "Forwarded: host=other.test\r\nConnection: keep-alive\r\nConnection: X-Hop\r\nX-Hop: 1\r\n" \
                    "Accept: a\r\n"
        statuses = self.send(self.ruled(READING), f"GET /docs/a HTTP/1.1\r\n{overrides}\r\n",
                             f"GET /docs/a HTTP/1.1\r\nHost: {self.web.target}\r\nHost: other.test\r\n\r\n")
        self.assertEqual(statuses, [[200], [400]])
        self.assertEqual([request.headers.items() for request in self.web.requests],
                         [[("Host", self.web.target), ("Accept", "a")]])

    def test_each_pipelined_request_is_checked_and_none_hides_in_a_body(self):
        self.start_daemon()
        good, bad = "GET /docs/a HTTP/1.1\r\n\r\n", "POST /secret HTTP/1.1\r\n\r\n"
        chunked = "GET /docs/a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n"
        body = f"\r\n{len(bad):x}\r\n{bad}\r\n0\r\n\r\n"
        statuses = self.send(self.ruled(READING), f"{good}|{bad}|{good}", f"{chunked}Content-Length: 4\r\n{body}")
        self.assertEqual(statuses, [[200, 403, 200], [400]])
        self.assertEqual(self.web.connections, 1)

        self.send("mine", f"GET /docs/a HTTP/1.1\r\nContent-Length: {len(bad)}\r\n\r\n{bad}")
        self.assertEqual(self.web.requests[-1].headers["Connection"], "close")
        self.assertEqual(self.seen(), [("GET", "/docs/a")] * 3)

    def test_no_upgrade_other_protocol_or_other_port_gives_a_raw_tunnel(self):
        self.start_daemon()
        plain = self.keep(Web("web.test"))
        plain.pages["/docs/a"] = b"a\n"
        upgrade = "GET /docs/a HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: {}\r\n\r\n"
        policy = self.ruled(READING, web=plain, hosts=["web.test"])
        statuses = self.send(policy, upgrade.format("websocket"), upgrade.format("h2c\r\nUpgrade: websocket"),
                             f"CONNECT {plain.target} HTTP/1.1\r\n\r\n", "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
                             "SSH-2.0-OpenSSH\r\n\r\n", upgrade.format("h2c"), web=plain)
        self.assertEqual(statuses, [[403], [403], [403], [400], [400], [200]])
        self.assertEqual([request.headers["Upgrade"] for request in plain.requests], [None])
        self.assertEqual(self.send(policy, "GET /docs/a HTTP/1.1\r\n\r\n"), [[403]])
        self.assertEqual(self.web.connections, 0)

    def test_no_other_name_or_route_for_the_host_gets_around_its_rules(self):
        self.start_daemon()
        port = self.web.port
        code = "curl -s -o /dev/null -w '%{http_code} '"
        script = f"""{code} https://WEB.test.:{port}/secret
                     {code} --connect-to ::other.test: {self.web.url}/secret
                     {code} --noproxy '' --connect-to ::127.0.0.1: {self.web.url}/secret
                     {code} --request-target {self.web.url}/secret http://web.test/; true"""
        hosts = [self.web.target, f"other.test:{port}", f"127.0.0.1:{port}"]
        self.assertEqual(self.inside(self.policy(hosts=hosts), "sh", "-c", script).stdout, "200 " * 4)
        self.web.requests.clear()
        done = self.inside(self.ruled(READING, hosts=hosts), "sh", "-c", script)
        self.assertEqual(done.stdout, "403 000 000 403 ")
        self.assertEqual([attempt[2] for attempt in attempts(done.record)], [False] * 4)
        self.assertEqual(self.seen(), [])

    def test_rules_hold_after_a_live_or_saved_answer_and_with_no_proxy_variable(self):
        self.start_daemon()
        code = "curl -s -o /dev/null -w '%{http_code} '"
        calls = ["sh", "-c", f"for way in '' '*'; do {code} --noproxy \"$way\" {self.web.url}/docs/a; "
                 f"{code} --noproxy \"$way\" {self.web.url}/secret; done; true"]
        self.ctl("create", "-p", self.ruled(READING, hosts=[], unlisted="deny", transparent=True), "box")
        self.assertEqual(self.ctl("exec", "box", "--", *calls).stdout, "000 " * 4)
        self.ctl("egress", "allow", "box", "web.test", "--save")
        self.assertEqual(self.ctl("exec", "box", "--", *calls).stdout, "200 403 " * 2)
        self.assertEqual(self.inside("mine", *calls).stdout, "200 403 " * 2)
        self.assertEqual(self.seen(), [("GET", "/docs/a")] * 4)

    def test_rules_hold_behind_a_company_proxy(self):
        proxy, outside = self.keep(CompanyProxy("staff", "word")), self.keep(Web("outside.test", self.authority))
        outside.pages["/docs/a"] = b"a\n"
        self.start_daemon(HTTPS_PROXY=f"http://staff:word@proxy.test:{proxy.port}")
        statuses = self.send(self.ruled(READING, web=outside),
                             "GET /docs/a HTTP/1.1\r\n\r\n|POST /docs/a HTTP/1.1\r\n\r\n", web=outside)
        self.assertEqual(statuses, [[200, 403]])
        self.assertEqual([request.headers.keys() for request in outside.requests], [["Host"]])
        self.assertEqual([request.path for request in proxy.requests], [outside.target])
