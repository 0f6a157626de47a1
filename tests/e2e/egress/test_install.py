"""Installing a stranger's package, and the way from a refusal to a policy that allows it."""

import json
import shutil

from case import Case, attempts, needs
from packages import publish_nosy
from servers import Web


class Install(Case):
    @needs("npm")
    def test_npm_installs_a_package_whose_script_can_neither_read_write_nor_call_outside(self):
        self.start_daemon()
        registry = self.keep(Web("registry.test", self.authority))
        unlisted = self.keep(Web("127.0.0.1"))
        canary, outside = self.home / "canary", self.home / "planted"
        canary.write_text("tweet")
        publish_nosy(registry, {"canary": str(canary), "outside": str(outside), "port": unlisted.port})
        (self.project / "package.json").write_text("{}")
        (self.project / ".npmrc").write_text(f"registry={registry.url}\ncafile=/etc/ssl/certs/ca-certificates.crt\n"
                                             "audit=false\nupdate-notifier=false\n")
        outcome = "node_modules/nosy/outcome.json"

        unguarded = shutil.copytree(self.project, self.home / "unguarded")
        self.host("npm", "install", "nosy", cwd=unguarded)
        self.assertEqual(json.loads((unguarded / outcome).read_text()),
                         {"read": "tweet", "write": "written", "call": 200})
        outside.unlink()

        (self.home / "install.yaml").write_text(
            f'id: my-install\nextends: package-install\nnetwork: {{hosts: ["{registry.target}"], allowPrivate: true}}')
        done = self.inside(self.home / "install.yaml", "npm", "install", "nosy")
        self.assertFalse((self.project / "node_modules").exists())
        self.ctl("changes", "apply", "last")
        self.assertEqual(json.loads((self.project / outcome).read_text()),
                         {"read": "ENOENT", "write": "EROFS", "call": "ECONNREFUSED", "callByProxy": 403})
        self.assertFalse(outside.exists())
        self.assertEqual(unlisted.connections, 1)
        self.assertEqual(set(attempts(done.record)),
                         {("connect", registry.target, True), ("http", unlisted.target, False)})
        self.assertEqual([each["target"] for each in done.record["violations"] if each["control"] == "network"],
                         [unlisted.target])


class Refusals(Case):
    def setUp(self):
        super().setUp()
        self.start_daemon()

    def test_the_lines_in_a_403_allow_it_when_pasted(self):
        web = self.keep(Web("localhost"))
        fetch = ["curl", "-sS", "--noproxy", "", web.url]
        for shipped in ("package-install", "coding-agent"):
            with self.subTest(shipped):
                lines = self.inside(shipped, *fetch).stdout.partition("\n\n")[2]
                self.assertEqual(len(lines.splitlines()), 3)
                (self.home / "pasted.yaml").write_text(lines)
                self.assertEqual(self.inside(self.home / "pasted.yaml", *fetch).stdout, "hello\n")

    def test_the_lines_that_a_failed_run_ends_with_allow_a_tunnel_when_pasted(self):
        web = self.keep(Web("localhost", self.authority))
        fetch = ["curl", "-sS", "--noproxy", "", web.url]
        for shipped in ("package-install", "coding-agent"):
            with self.subTest(shipped):
                lines = self.inside(shipped, *fetch, status=56).stderr.partition("\n\n")[2]
                self.assertEqual(len(lines.splitlines()), 3)
                (self.home / "pasted.yaml").write_text(lines)
                self.assertEqual(self.inside(self.home / "pasted.yaml", *fetch).stdout, "hello\n")

    def test_the_line_that_run_prints_allows_a_tunnel_and_keeps_what_was_listed(self):
        listed, wanted = (self.keep(Web(name, self.authority)) for name in ("web.test", "other.test"))
        policy = self.policy(hosts=[listed.target])
        fetch = ["curl", "-sS", listed.url, wanted.url]
        refused = self.inside(policy, *fetch, status=56)
        line = refused.record["violations"][0]["allowWith"]
        self.assertIn(line, refused.stderr)
        (self.home / "pasted.yaml").write_text(f"id: wider\nextends: {policy}\n{line}\n")
        self.assertEqual(self.inside(self.home / "pasted.yaml", *fetch).stdout, "hello\n" * 2)

    def test_a_name_on_a_private_network_is_allowed_by_pasting_twice(self):
        web = self.keep(Web("web.test"))
        policy = "package-install"
        for reason in ("not in network.hosts", "allowPrivate is off"):
            why, _, lines = self.inside(policy, "curl", "-sS", web.url).stdout.partition("\n\n")
            self.assertIn(reason, why)
            policy = lines.split()[1]
            (self.policies / f"{policy}.yaml").write_text(lines)
        self.assertEqual(web.connections, 0)
        self.assertEqual(self.inside(policy, "curl", "-sS", web.url).stdout, "hello\n")
