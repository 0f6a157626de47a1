"""Questions about unlisted hosts, and answers that change a live sandbox. No terminal takes part."""

import json
import socket
import subprocess
import threading

from asking import Asking, answers
from case import PROGRAMS
from servers import Web


class Questions(Asking):
    def setUp(self):
        super().setUp()
        self.start_daemon()

    def test_connections_to_one_host_are_one_question_and_one_answer_lets_them_all_through(self):
        events = self.start([PROGRAMS / "sandboxctl", "events", "--json"], stdout=subprocess.PIPE)
        client = self.client(self.asking())
        # That the reader has subscribed shows only in its getting an event.
        seen = []
        threading.Thread(target=lambda: seen.extend(map(json.loads, events.stdout)), daemon=True).start()
        self.until(lambda: self.status(client, f"localhost:{self.web.port}") and seen)

        self.connect(client, *[self.web.target] * 3)
        question = self.question(3)
        self.assertEqual((question["host"], question["ports"]), ("web.test", [self.web.port]))
        self.assertIn(self.web.target, self.ctl("egress", "pending", question["runId"]).stdout)
        self.assertEqual(self.web.connections, 0)

        self.assertEqual(self.json_of("egress", "allow", question["runId"], "WEB.test.")["connections"], 3)
        self.assertEqual([self.heard(client) for _ in range(3)], [self.web.target + " 200"] * 3)
        self.assertEqual(self.pending(), [])
        self.assertEqual(self.status(client, self.web.target), "200")
        record = self.finish(client)
        self.assertEqual(answers(record), [("web.test", "allow", True, False)])
        self.assertEqual({each["reason"] for each in record["networkEvents"] if each["allowed"]},
                         {"allowed by the user"})
        self.assertRegex(self.ctl("evidence", "show", "last").stdout, r"allow +web\.test")
        self.until(lambda: any(event["type"] == "exit" for event in seen))
        self.assertEqual([event["question"]["host"] for event in seen if event["type"] == "question"], ["web.test"])
        self.assertFalse(self.saved_file.exists())

    def test_an_answer_for_one_port_leaves_the_others_waiting_and_a_denial_is_not_asked_again(self):
        client = self.client(self.asking())
        second = self.keep(Web("web.test"))
        self.connect(client, self.web.target, second.target)
        run = self.question(2)["runId"]
        self.ctl("egress", "allow", run, self.web.target)
        self.assertEqual(self.heard(client), self.web.target + " 200")
        self.assertEqual(self.question()["ports"], [second.port])
        self.ctl("egress", "deny", run, second.target)
        self.assertEqual(self.heard(client), second.target + " 403")
        self.assertEqual(self.status(client, second.target), "403")

    def test_a_question_that_nobody_answers_is_refused_after_the_stated_time(self):
        policy = self.asking(askSeconds=1)
        self.assertIn("waits 1 s for an answer", self.ctl("plan", "-p", policy, "--", "true").stdout)
        client = self.client(policy)
        self.assertEqual(self.status(client, self.web.target), "403")
        record = self.finish(client)
        self.assertEqual(answers(record), [("web.test", "unanswered", True, False)])
        self.assertIn("nobody answered within 1 s", record["networkEvents"][0]["reason"])

    def test_questions_are_bounded_and_end_with_their_sandbox(self):
        client = self.client(self.asking())
        self.connect(client, *(self.keep(Web("web.test")).target for _ in range(5)))
        self.assertRegex(self.heard(client), r"web\.test:\d+ 403")
        self.connect(client, *(f"host{number}.test:{self.web.port}" for number in range(20)))
        self.assertEqual([self.heard(client)[-3:] for _ in range(5)], ["403"] * 5)
        self.assertEqual([len(each["ports"]) for each in self.pending()], [4] + [1] * 15)
        self.assertEqual(len(answers(self.finish(client))), 16)
        self.assertEqual(self.pending(), [])

    def test_no_address_is_asked_about_or_allowed_however_it_is_spelled(self):
        client = self.client(self.asking(), "--name", "box")
        for host in ("127.0.0.1", "[::1]", "[::ffff:127.0.0.1]", "127.1", "0x7f.1", "2130706433", "127.0.0.1.",
                     "localhost", "LOCALHOST.", "app.localhost"):
            target = f"{host}:{self.web.port}"
            self.assertIn(self.status(client, target), ("400", "403"), host)
            self.ctl("egress", "allow", "box", target, "--save", status=1)
        self.assertEqual(self.web.connections, 0)
        self.assertFalse(self.saved_file.exists())

    def test_no_answer_lifts_the_address_check(self):
        policy = self.asking(allowPrivate=False)
        client = self.client(policy)
        self.connect(client, self.web.target)
        self.ctl("egress", "allow", self.question()["runId"], self.web.target, "--save")
        self.assertEqual(self.heard(client), self.web.target + " 403")
        later = self.client(policy)
        self.assertEqual(self.status(later, self.web.target), "403")
        self.assertIn("no public address", self.finish(later)["networkEvents"][0]["reason"])
        self.assertEqual(self.web.connections, 0)

    def test_a_live_sandbox_is_changed_without_a_question_and_deny_closes_what_is_open(self):
        other = self.keep(Web("other.test"))
        client = self.client(self.policy(unlisted="deny", hosts=[other.target]), "--name", "box")
        self.assertEqual(self.status(client, self.web.target), "403")
        self.ctl("egress", "allow", "box", self.web.target)
        self.assertEqual([self.status(client, each.target) for each in (self.web, other)], ["200", "200"])
        for each in (other, self.web):
            self.assertEqual(self.json_of("egress", "deny", "box", each.target)["connections"], 1)
            self.assertEqual(self.heard(client), each.target + " closed")
            self.assertEqual(self.status(client, each.target), "403")
        self.assertEqual(answers(self.finish(client)), [(self.web.target, "allow", False, False),
                                                        (other.target, "deny", False, False),
                                                        (self.web.target, "deny", False, False)])
        self.ctl("stop", "box")
        self.assertIn("not a running sandbox", self.ctl("egress", "allow", "box", "web.test", status=1).stderr)

    def test_a_client_that_ignores_the_proxy_is_asked_about_and_follows_live_answers(self):
        fetch = ("exec", "box", "--", "curl", "-fsS", "--noproxy", "*", self.web.url)
        self.ctl("create", "box", "-p", self.asking())
        waiting = self.start([PROGRAMS / "sandboxctl", *fetch], stdout=subprocess.PIPE)
        self.assertEqual(self.question()["ports"], [self.web.port])
        self.ctl("egress", "allow", "box", self.web.target)
        self.assertEqual(waiting.communicate()[0], "hello\n")
        self.ctl("rm", "box")

        self.ctl("create", "box", "-p", self.policy(unlisted="deny"))
        self.assertIn("Could not resolve", self.ctl(*fetch, status=6).stderr)
        self.ctl("egress", "allow", "box", self.web.target)
        self.assertEqual(self.ctl(*fetch).stdout, "hello\n")
        self.ctl("egress", "deny", "box", "web.test")
        self.ctl(*fetch, status=6)

    def test_deny_also_closes_a_host_port_and_a_credential(self):
        secure = self.keep(Web("api.test", self.authority))
        credentials = [{"secret": "KEY", "url": secure.url, "header": "X-Key: {}", "urlVariable": "URL"},
                       {"secret": "KEY2", "url": secure.url + "/v2", "header": "X-Key: {}"}]
        secure.pages["/v2"] = b"hello\n"
        self.ctl("create", "box", "-p", self.policy(hostPorts=[self.web.port], credentials=credentials),
                 KEY="the-real-key", KEY2="the-other-key")
        fetch = ("exec", "box", "--", "sh", "-c", f'curl -fs "$URL" {secure.url}/v2 localhost:{self.web.port}')
        self.assertEqual(self.ctl(*fetch).stdout, "hello\n" * 3)
        self.ctl("egress", "deny", "box", "api.test")
        self.ctl("egress", "deny", "box", f"localhost:{self.web.port}")
        self.assertEqual(self.ctl(*fetch, status=None).stdout, "")
        self.assertEqual((len(secure.requests), len(self.web.requests)), (2, 1))

    def test_package_install_refuses_at_once_unless_somebody_watches(self):
        client = self.client("package-install")
        self.assertEqual(self.status(client, self.web.target), "403")
        self.assertEqual(answers(self.finish(client)), [])

        with self.api() as daemon:
            print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "egress.watch"}), file=daemon, flush=True)
            self.assertEqual(json.loads(daemon.readline())["params"], {"questions": []})
            self.connect(self.client("package-install"), self.web.target)
            self.assertEqual(json.loads(daemon.readline())["params"]["questions"][0]["host"], "web.test")
        watch = self.start([PROGRAMS / "sandboxctl", "egress", "watch", "--json"], stdout=subprocess.PIPE)
        self.assertEqual(json.loads(watch.stdout.readline())["ports"], [self.web.port])

    def api(self):
        with socket.socket(socket.AF_UNIX) as daemon:
            daemon.connect(self.environment["SANDBOXD_SOCKET"])
            return daemon.makefile("rw")
