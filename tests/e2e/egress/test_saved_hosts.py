"""Answers that are remembered."""

import json

from asking import Asking, answers


class Saved(Asking):
    def setUp(self):
        super().setUp()
        self.start_daemon()

    def saved_for(self, *arguments, **options):
        return json.loads(self.ctl("plan", "--json", *arguments, "--", "true", **options).stdout)["network"].get(
            "savedHosts", [])

    def test_a_saved_host_holds_for_its_policy_and_project_until_it_is_forgotten(self):
        policy = self.asking()
        client = self.client(policy, "--name", "box")
        self.connect(client, self.web.target)
        self.ctl("egress", "allow", self.question()["runId"], self.web.target, "--save")
        self.assertEqual(self.heard(client), self.web.target + " 200")
        self.assertEqual(answers(self.finish(client)), [(self.web.target, "allow", True, True)])
        self.assertEqual([path.name for path in self.project.iterdir()], ["connects.py"])

        done = self.inside(policy, "curl", "-sS", self.web.url)
        self.assertEqual(done.record["network"]["savedHosts"], [self.web.target])
        self.assertEqual(done.record["networkEvents"][0]["reason"], "saved by the user")
        self.stop_daemon()
        self.start_daemon()
        self.assertEqual(self.ctl("exec", "box", "--", "curl", "-sS", self.web.url).stdout, "hello\n")

        elsewhere = self.home / "elsewhere"
        elsewhere.mkdir()
        (self.project / "impostor.yaml").write_text("id: mine\nextends: package-install\n")
        self.assertEqual(self.saved_for("-p", policy), [self.web.target])
        self.assertEqual(self.saved_for("-p", policy, cwd=elsewhere), [])
        self.assertEqual(self.saved_for("-p", "package-install"), [])
        self.assertEqual(self.saved_for("-p", "./impostor.yaml"), [])

        self.assertEqual(self.json_of("egress", "saved")["hosts"],
                         [{"host": self.web.target, "policy": policy, "project": str(self.project)}])
        self.ctl("egress", "forget", "web.test", cwd=elsewhere, status=1)
        self.ctl("egress", "forget", "web.test")
        self.assertEqual(self.saved_for("-p", policy), [])

    def write_saved(self, policy, *hosts):
        self.saved_file.write_text(json.dumps(
            {"saved": [{"policy": policy, "project": str(self.project), "hosts": hosts}]}))

    def test_a_policy_that_a_manifest_picks_gets_none(self):
        policy = self.policy(extends="service-isolated", mode="allowlist", dns="allowlist", proxyEnv=True)
        self.write_saved(policy, self.web.target)
        (self.project / "service.json").write_text(json.dumps(
            {"id": "site", "command": "python3", "args": ["-m", "http.server", "8000"], "port": 8000,
             "healthPath": "/", "publish": "none", "policy": policy}))
        fetch = ("exec", "site", "--", "curl", "-fsS", self.web.url)
        self.ctl("service", "up", ".")
        self.assertIn("403", self.ctl(*fetch, status=22).stderr)
        self.ctl("egress", "allow", "site", self.web.target, "--save", status=1)
        self.ctl("service", "down", "site")
        self.ctl("service", "up", ".", "-p", policy)
        self.assertEqual(self.ctl(*fetch).stdout, "hello\n")

    def test_a_file_that_was_edited_by_hand_means_the_same(self):
        entry = f"saved:\n\n- project: {self.project}/\n  policy: package-install\n  hosts: [WEB.Test.]\n"
        for text, hosts in (("\ufeff" + entry.replace("\n", "\r\n"), ["web.test"]), ("\ufeff\n", []),
                            ("# all gone\n", []), ("# all gone\nsaved:\n", [])):
            self.saved_file.write_bytes(text.encode())
            self.assertEqual([each["host"] for each in self.json_of("egress", "saved")["hosts"]], hosts)
            self.assertEqual(self.saved_for("-p", "package-install"), hosts)

    def test_a_workload_cannot_write_the_file(self):
        script = "cd /workspace/output/config; echo x > other; echo x > sandboxd/saved-hosts.yaml || mv sandboxd moved"
        for folder in ("sandboxd/agents", "systemd/user", "../.local/share/systemd", "../.local/state/sandboxd"):
            (self.home / ".config" / folder).mkdir(parents=True, exist_ok=True)
        self.inside("default", "sh", "-c", script, status=1,
                    flags=("--rw", f"{self.home}/.config:/workspace/output/config"))
        self.assertTrue((self.home / ".config/other").exists())
        self.assertTrue(self.policies.exists())
        self.assertFalse(self.saved_file.exists())

    def test_a_file_that_cannot_be_trusted_gives_no_host_and_is_not_written_over(self):
        client = self.client(self.asking(), "--name", "box")
        self.status(client, f"localhost:{self.web.port}")
        self.write_saved("mine", "web.test", "127.0.0.1")
        for fault in ("never an address", "is a link"):
            before = self.saved_file.read_text()
            self.assertEqual(self.saved_for("-p", "mine"), [])
            self.assertIn(fault, self.inside("mine", "true").stderr)
            self.assertIn(fault, self.ctl("egress", "allow", "box", "other.test", "--save", status=1).stderr)
            self.assertEqual(self.saved_file.read_text(), before)
            if not self.saved_file.is_symlink():
                self.write_saved("mine", "web.test")
                self.assertEqual(self.saved_for("-p", "mine"), ["web.test"])
                self.saved_file.symlink_to(self.saved_file.rename(self.project / "hosts.yaml"))
