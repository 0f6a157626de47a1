"""Ordinary tools under proxyEnv, with nothing on their command lines about a proxy."""

import os
import shutil
from pathlib import Path

from authority import Authority
from case import BUNDLE, FETCH, URLLIB, Case, attempts, needs
from packages import publish_wheel
from servers import Sshd, Web


class Tools(Case):
    def setUp(self):
        super().setUp()
        self.start_daemon()
        self.plain = self.keep(Web("web.test"))
        self.secure = self.keep(Web("web.test", self.authority))

    def assert_fetches_both_schemes(self, *command, times=1, rest=None):
        targets = [self.plain.target, self.secure.target]
        done = self.inside(self.policy(hosts=targets, rest=rest), *command, self.plain.url + "/", self.secure.url + "/")
        self.assertEqual(done.stdout, "hello\n" * 2 * times)
        self.assertEqual({attempt[1:] for attempt in attempts(done.record)}, {(target, True) for target in targets})

    def repository(self):
        source, bare = self.root / "source", self.root / "repository.git"
        self.host("git", "init", source)
        (source / "README").write_text("cloned\n")
        self.host("git", "add", ".", cwd=source)
        self.host("git", "-c", "user.name=test", "-c", "user.email=test@git.test", "commit", "-m", "Start", cwd=source)
        self.host("git", "clone", "--bare", source, bare)
        return bare

    def serve_repository(self, web):
        bare = self.repository()
        self.host("git", "update-server-info", cwd=bare)
        web.pages.update({f"/r/{path.relative_to(bare)}": path.read_bytes() for path in bare.rglob("*")
                          if path.is_file()})
        return f"git clone -q {web.url}/r && cat r/README"

    def serve_wheel(self, web):
        publish_wheel(web, "tiny", "print('imported')")
        return f"pip3 install -q --disable-pip-version-check -i {web.url}/simple -t lib tiny && python3 lib/tiny.py"

    @needs("curl")
    def test_curl_fetches_both_schemes(self):
        self.assert_fetches_both_schemes("curl", "-fsS")

    @needs("wget")
    def test_wget_fetches_both_schemes(self):
        self.assert_fetches_both_schemes("wget", "-nv", "-O-")

    def test_urllib_fetches_both_schemes(self):
        self.assert_fetches_both_schemes("python3", "-c", URLLIB)

    @needs("java", "javac", "keytool")
    def test_both_of_javas_clients_fetch_both_schemes(self):
        self.host("keytool", "-importcert", "-noprompt", "-file", self.authority.certificate, "-storetype", "JKS",
                  "-keystore", "trusted.jks", "-storepass", "changeit")
        trust = {"JDK_JAVA_OPTIONS": "-Djavax.net.ssl.trustStore=trusted.jks"}
        self.assert_fetches_both_schemes("java", self.workload("Fetch.java"), times=2,
                                         rest={"process": {"environment": trust}})

    @needs("node")
    def test_nodes_fetch_fetches_both_schemes(self):
        node, rest = "node", {"process": {"environment": {"NODE_EXTRA_CA_CERTS": BUNDLE}}}
        if prefix := os.environ.get("SANDBOXD_TEST_NODE"):
            node, rest["filesystem"] = Path(prefix, "bin/node"), {"mounts": [{"host": prefix}]}
        version = self.host(node, "-p", "process.versions.node").stdout.strip()
        major, minor = map(int, version.split(".")[:2])
        if major < 24 and not (major == 22 and minor >= 21):
            self.skipTest(f"the fetch of Node {version} takes no proxy from the environment")
        self.assert_fetches_both_schemes(node, "-e", FETCH, rest=rest)

    @needs("git")
    def test_git_clones_over_https(self):
        done = self.inside(self.policy(hosts=[self.secure.target]), "sh", "-c", self.serve_repository(self.secure))
        self.assertEqual(done.stdout, "cloned\n")
        self.assertEqual(set(attempts(done.record)), {("connect", self.secure.target, True)})

    @needs("git", "ssh", "/usr/sbin/sshd")
    def test_git_clones_over_ssh_from_a_listed_port_only(self):
        keys = self.home / "deploy-key"
        keys.mkdir()
        self.host("ssh-keygen", "-qt", "ed25519", "-N", "", "-f", keys / "id_ed25519")
        sshd = self.keep(Sshd(keys / "id_ed25519"))
        (keys / "known_hosts").write_text(f"[git.test]:{sshd.port} " + (keys / "id_ed25519.pub").read_text())
        target = f"git.test:{sshd.port}"
        clone = ["sh", "-c", f"git clone -q ssh://caller@{target}{self.repository()} r && cat r/README"]
        rest = {"filesystem": {"mounts": [{"host": "~/deploy-key", "inside": "/home/sandbox/.ssh"}]}}

        refused = self.inside(self.policy(hosts=["git.test:22"], rest=rest), *clone, status=128)
        self.assertIn(f"sandboxd refused {target}", refused.stderr)
        self.assertEqual(sshd.connections, 0)
        done = self.inside(self.policy(hosts=[target], rest=rest), *clone)
        self.assertEqual(done.stdout, "cloned\n")
        self.assertEqual(attempts(done.record), [("connect", target, True)])

    @needs("pip3")
    def test_pip_installs(self):
        policy = self.policy(hosts=[self.secure.target], rest={"process": {"environment": {"PIP_CERT": BUNDLE}}})
        done = self.inside(policy, "sh", "-c", self.serve_wheel(self.secure))
        self.assertEqual(done.stdout, "imported\n")
        self.assertEqual(set(attempts(done.record)), {("connect", self.secure.target, True)})

    @needs("curl", "wget", "git", "pip3")
    def test_an_authority_that_the_system_lacks_comes_in_by_a_mount_and_variables(self):
        private = Authority("private")
        web = self.keep(Web("web.test", private))
        shutil.copy(private.certificate, self.home / "ca.pem")
        self.inside(self.policy(hosts=[web.target]), "curl", "-sS", web.url, status=60)
        variables = dict.fromkeys(["SSL_CERT_FILE", "GIT_SSL_CAINFO", "PIP_CERT"], "/opt/ca.pem")
        policy = self.policy(hosts=[web.target], rest={
            "filesystem": {"mounts": [{"host": "~/ca.pem", "inside": "/opt/ca.pem"}]},
            "process": {"environment": variables}})
        steps = [f"curl -sS {web.url}", f"wget -nv -O- --ca-certificate=/opt/ca.pem {web.url}",
                 f'python3 -c "$0" {web.url}', self.serve_repository(web), self.serve_wheel(web)]
        done = self.inside(policy, "sh", "-c", " && ".join(steps), URLLIB)
        self.assertEqual(done.stdout, "hello\n" * 3 + "cloned\nimported\n")

    @needs("curl")
    def test_each_plain_request_on_one_connection_is_checked_and_logged_by_itself(self):
        unlisted = self.keep(Web("other.test"))
        done = self.inside(self.policy(hosts=[self.plain.target]), "curl", "-s",
                           "-w", "%{stderr}%{http_code}:%{num_connects} ", self.plain.url, unlisted.url, self.plain.url)
        self.assertIn("200:1 403:0 200:0 ", done.stderr)
        listed = ("http", self.plain.target, True)
        self.assertEqual(attempts(done.record), [listed, ("http", unlisted.target, False), listed])
        self.assertEqual(unlisted.connections, 0)

    @needs("curl")
    def test_a_tls_hello_for_an_unlisted_name_is_closed_and_logged(self):
        other = f"other.test:{self.secure.port}"
        fetch = ["curl", "-sS", "--connect-to", f"{other}:{self.secure.target}", f"https://{other}"]
        self.assertEqual(self.inside(self.policy(hosts=[self.secure.target, other]), *fetch).stdout, "hello\n")
        done = self.inside(self.policy(hosts=[self.secure.target]), *fetch, status=35)
        self.assertEqual(attempts(done.record), [("connect", self.secure.target, False)])
        self.assertIn("TLS hello is for other.test", done.record["networkEvents"][0]["reason"])
        self.assertEqual(len(self.secure.requests), 1)

    @needs("curl", "wget")
    def test_its_own_names_stay_the_sandboxs_own_even_when_the_hosts_are_listed(self):
        port = self.plain.port
        (self.project / "index.html").write_text("inside\n")
        script = f"""
import http.server as h, socket, subprocess, threading
threading.Thread(target=h.HTTPServer(("127.0.0.1", {port}), h.SimpleHTTPRequestHandler).serve_forever,
                 daemon=True).start()
for tool in (["curl", "-sS"], ["wget", "-qO-"], ["python3", "-c", {URLLIB!r}]):
    subprocess.run([*tool, "http://localhost:{port}", "http://127.0.0.1:{port}", "http://0.0.0.0:{port}",
                    "http://" + socket.gethostname() + ":{port}"])
subprocess.run(["curl", "-sS", "--noproxy", "", "http://localhost:{port}"])
"""
        done = self.inside(self.policy(hosts=["localhost", "127.0.0.1"]), "python3", "-c", script)
        self.assertEqual(done.stdout, "inside\n" * 12 + "hello\n")
        self.assertIn("list each port in network.hostPorts", done.stderr)
        self.assertEqual(attempts(done.record), [("http", f"localhost:{port}", True)])
