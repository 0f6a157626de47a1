"""An API gets the real key, and the sandbox never does."""

import json
import queue
import secrets
import shutil

from authority import Authority
from case import DEADLINE, WORKLOADS, Case, attempts
from servers import Web, free_port

CALL = 'curl -sS -H "Authorization: Bearer $API_KEY" "$API_BASE_URL/models"'


class Credentials(Case):
    def setUp(self):
        super().setUp()
        self.start_daemon()
        self.key = self.environment["API_KEY"] = "real-key-" + secrets.token_hex(16)
        self.api = self.mock_api(self.authority)

    def mock_api(self, authority):
        api = self.keep(Web("api.test", authority))
        api.pages["/v1/models"] = b"models\n"
        return api

    def agent(self, api=None, extends="coding-agent", **network):
        return self.policy(extends, credentials=[{"secret": "API_KEY", "url": (api or self.api).url + "/v1",
                                                  "header": "Authorization: Bearer {}", "urlVariable": "API_BASE_URL"}],
                           **network)

    def assert_called_with_the_key(self, api, times=1):
        self.assertEqual([request.headers.get_all("Authorization") for request in api.requests],
                         [[f"Bearer {self.key}"]] * times)

    def test_an_agent_edits_the_project_with_what_the_api_said_and_nothing_stores_the_key(self):
        done = self.inside(self.agent(), "sh", "-c", CALL + " -d question >answer; env")
        self.assertEqual((self.project / "answer").read_text(), "models\n")
        self.assert_called_with_the_key(self.api)
        self.assertEqual(self.api.requests[0].body, b"question")
        self.assertEqual(attempts(done.record), [("credential", self.api.target, True)])
        self.assertEqual(done.record["network"]["credentials"], [f"API_KEY for {self.api.url}/v1"])
        self.assertNotIn(self.key, done.stdout + self.ctl("plan", "--json", "-p", "mine", "--", "true").stdout)
        self.assert_never_stored(self.key)

    def test_a_search_of_environment_proc_memory_and_files_finds_only_the_placeholder(self):
        search = ["sh", "-c", f'echo "$API_KEY" >/tmp/copy; {CALL} >&2; python3 {self.workload("search.py")}']
        everywhere = ["environment", "files", "memory", "proc"]
        handed_in = self.policy("coding-agent", {"process": {"allowedEnvironment": ["API_KEY"]}})
        self.assertEqual(json.loads(self.inside(handed_in, *search, flags=["-e", "API_KEY"]).stdout)["key"], everywhere)
        for flags in ([], ["-e", "API_KEY"]):
            done = self.inside(self.agent(), *search, flags=flags)
            self.assertEqual(json.loads(done.stdout), {"key": [], "placeholder": everywhere})
        self.assert_called_with_the_key(self.api, times=2)

    def test_each_event_arrives_before_the_next_is_sent(self):
        events = queue.Queue()

        def stream(handler):
            handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
                                b"Transfer-Encoding: chunked\r\n\r\n")
            while True:
                event = events.get(timeout=DEADLINE)
                handler.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))
                if not event:
                    return

        self.api.pages["/v1/events"] = stream
        client = self.start_inside(self.agent(), "sh", "-c", 'curl -sSN "$API_BASE_URL/events"')
        for number in range(3):
            events.put(b"data: %d\n\n" % number)
            self.assertEqual(client.stdout.readline() + client.stdout.readline(), f"data: {number}\n\n")
        events.put(b"")
        self.assertEqual(client.wait(DEADLINE), 0)

    def test_no_host_header_url_path_or_redirect_carries_the_key_to_another_listed_server(self):
        other = self.keep(Web("other.test", self.authority))
        self.api.pages["/v1/moved"] = lambda handler: handler.reply(307, headers=[("Location", other.url + "/")])
        tricks = [(f"-H 'Host: {other.target}'", 200),
                  (f"-H 'X-Forwarded-Host: {other.target}'", 200),
                  (f"--request-target {other.url}/v1/models", 403),
                  (f"--request-target //{other.target}/v1/models", 403),
                  (f"--request-target @{other.target}/v1/models", 403),
                  (f"--request-target /v1/../..//{other.target}/", 403),
                  ("--request-target /v1/%2e%2e/admin", 403),
                  ("--request-target /v1admin", 403),
                  (f"-X CONNECT --request-target {other.target}", 403)]
        curl = "curl -s -o /dev/null -w '%{http_code} '"
        script = [f'{curl} {trick} "$API_BASE_URL/models"' for trick, _ in tricks]
        script.append(f'{curl} --location-trusted -H "Authorization: Bearer $API_KEY" "$API_BASE_URL/moved"')
        done = self.inside(self.agent(hosts=[other.target]), "sh", "-c", "\n".join(script))

        self.assertEqual(list(map(int, done.stdout.split())), [status for _, status in tricks] + [200])
        self.assert_called_with_the_key(self.api, times=3)
        self.assertEqual({request.headers["Host"] for request in self.api.requests}, {self.api.target})
        self.assertNotIn("other.test", str([request.headers.items() for request in self.api.requests]))
        # The one visit is curl's own, after the redirect.
        self.assertEqual(other.connections, 1)
        self.assertEqual(other.requests[0].headers.get_all("Authorization"), ["Bearer sandboxd-placeholder"])

    def test_an_untrusted_certificate_gets_no_request_until_the_daemon_is_given_its_authority(self):
        private = Authority("private")
        api = self.mock_api(private)
        done = self.inside(self.agent(api), "sh", "-c", CALL + " -w '%{http_code}'")
        self.assertRegex(done.stdout, r"(?s)certificate.*502$")
        self.assertIn("certificate", done.record["networkEvents"][0]["reason"])
        self.assertEqual((api.connections, api.requests), (1, []))

        self.stop_daemon()
        self.start_daemon(SSL_CERT_FILE=str(private.certificate))
        self.assertEqual(self.inside(self.agent(api), "sh", "-c", CALL).stdout, "models\n")
        self.assert_called_with_the_key(api)

    def test_a_run_without_the_key_is_refused_and_names_the_variable(self):
        done = self.inside(self.agent(), "true", status=125, API_KEY="")
        self.assertIn("API_KEY", done.stderr)
        self.assertEqual(done.record["verdict"], "not-executed")

    def test_a_service_uses_a_credential_and_keeps_it_over_a_restart(self):
        shutil.copy(WORKLOADS / "relay_service.py", self.project)
        (self.project / "service.json").write_text(json.dumps(
            {"id": "relay", "command": "python3", "entrypoint": "relay_service.py", "port": free_port(),
             "publish": "proxy"}))
        self.ctl("service", "up", "-p", self.agent(extends="service-isolated", mode="allowlist"), self.project)
        del self.environment["API_KEY"]
        self.assertEqual(self.ctl("service", "call", "relay", "/").stdout, "sandboxd-placeholder models\n")
        self.ctl("service", "restart", "relay")
        self.assertEqual(self.ctl("service", "call", "relay", "/").stdout, "sandboxd-placeholder models\n")
        self.assert_called_with_the_key(self.api, times=2)
        self.assert_never_stored(self.key)
        self.ctl("service", "down", "relay")
        self.assertEqual(list(map(attempts, self.records())), [[("credential", self.api.target, True)]] * 2)
