"""The daemon itself behind a proxy. Only that proxy can resolve outside.test."""

import urllib.parse

from case import Case
from servers import CompanyProxy, Web

PASSWORD = "p@ss:w/rd-of-the-company"


class BehindAProxy(Case):
    def setUp(self):
        super().setUp()
        self.proxy = self.keep(CompanyProxy("staff", PASSWORD))
        self.secure = self.keep(Web("outside.test", self.authority))

    def start_behind_proxy(self, password=PASSWORD, **variables):
        url = f"http://staff:{urllib.parse.quote(password, safe='')}@proxy.test:{self.proxy.port}"
        self.start_daemon(HTTPS_PROXY=url, HTTP_PROXY=url, **variables)

    def asked_of_proxy(self):
        return [request.path for request in self.proxy.requests]

    def test_without_the_proxy_the_name_leads_nowhere(self):
        self.start_daemon()
        done = self.inside(self.policy(hosts=["outside.test"]), "curl", "-sS", self.secure.url, status=56)
        self.assertIn("502", done.stderr)

    def test_both_schemes_go_through_it_and_its_password_stays_outside(self):
        self.start_behind_proxy()
        plain = self.keep(Web("outside.test"))
        done = self.inside(self.policy(hosts=["outside.test"], allowPrivate=False), "sh", "-c",
                           f"curl -sSv {self.secure.url} {plain.url}; env >&2")
        self.assertEqual(done.stdout, "hello\n" * 2)
        self.assertEqual(self.asked_of_proxy(), [self.secure.target, plain.url + "/"])
        self.assertEqual([event["reason"] for event in done.record["networkEvents"]],
                         ["in network.hosts, through the company proxy"] * 2)
        for secret in ("rd-of-the-company", self.proxy.authorization.split()[1]):
            self.assertNotIn(secret, done.stderr)
            self.assert_never_stored(secret)

    def test_no_proxy_names_go_directly_and_unlisted_ones_nowhere(self):
        self.start_behind_proxy(NO_PROXY="elsewhere.test, .web.test")
        direct = self.keep(Web("web.test", self.authority))
        done = self.inside(self.policy(hosts=[direct.target]), "curl", "-sS", direct.url, self.secure.url, status=56)
        self.assertEqual(done.stdout, "hello\n")
        self.assertEqual(self.proxy.connections, 0)

    def test_a_credential_passes_it_unseen(self):
        self.start_behind_proxy()
        policy = self.policy(credentials=[{"secret": "KEY", "url": self.secure.url, "header": "X-Api-Key: {}",
                                           "urlVariable": "URL"}])
        self.assertEqual(self.inside(policy, "sh", "-c", 'curl -sS "$URL"', KEY="the-real-key").stdout, "hello\n")
        self.assertEqual(self.secure.requests[0].headers["X-Api-Key"], "the-real-key")
        self.assertEqual(self.asked_of_proxy(), [self.secure.target])
        self.assertNotIn("the-real-key", str(self.proxy.requests[0].headers))

    def test_a_wrong_password_is_named_in_the_evidence_and_the_daemon_does_not_go_around(self):
        self.start_behind_proxy("wrong")
        reachable = self.keep(Web("web.test", self.authority))
        done = self.inside(self.policy(hosts=[reachable.target]), "curl", "-sS", reachable.url, status=56)
        self.assertIn("407", done.record["networkEvents"][0]["reason"])
        self.assertEqual(reachable.connections, 0)
