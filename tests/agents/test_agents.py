"""The real agents, through `sandboxctl agent`. Start it with `run`, which gives it a network of its own."""

import fcntl
import json
import os
import re
import shlex
import socket
import struct
import subprocess
import sys
import tempfile
import time
import unittest
import urllib.parse
from http.client import HTTPConnection
from pathlib import Path

from mock_model import ANSWER, NOTE, STALL, TASK, MockModel

KEY = "real-key-7c1e55"
PATIENCE = 90
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


class Case(unittest.TestCase):
    def setUp(self):
        root = tempfile.TemporaryDirectory(prefix="agents.")
        self.addCleanup(root.cleanup)
        self.root = Path(root.name)
        self.project, self.home = self.root / "shop", self.root / "home"
        self.model = MockModel(self.project / "note.txt")
        self.addCleanup(self.model.close)
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(self.home), "LANG": "C.UTF-8", "USER": "user",
                            "XDG_RUNTIME_DIR": str(self.root), "TERM": "xterm-256color", "SHELL": "/bin/bash"}
        self.project.mkdir()
        self.aim_profiles_at_the_mock()
        self.shell("git config --global user.name User; git config --global user.email user@example.com;"
                   "git init -q -b main; echo shop >README; git add README; git commit -qm First")
        daemon = subprocess.Popen(["sandboxd"], env=self.environment, stderr=subprocess.DEVNULL)
        self.addCleanup(daemon.wait)
        self.addCleanup(daemon.terminate)
        self.wait_for((self.root / "sandboxd/control.sock").exists)

    def aim_profiles_at_the_mock(self):
        own = self.home / ".config/sandboxd/agents"
        own.mkdir(parents=True)
        for profile in Path(os.environ["PATH"].split(":")[0], "../share/sandboxd/agents").iterdir():
            text = re.sub(r"url: https://[^/\s]+", f"url: http://{self.model.address}", profile.read_text())
            (own / profile.name).write_text(re.sub(r"hosts: \[.*\]", f'hosts: ["{self.model.address}"]', text))

    def shell(self, script):
        done = subprocess.run(["sh", "-ec", script], env=self.environment, cwd=self.project, timeout=PATIENCE,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self.assertEqual(done.returncode, 0, f"{script}\n{done.stdout}")
        return done.stdout

    def wait_for(self, condition, explain=str):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline, explain())
            time.sleep(0.2)

    def sandbox(self):
        return json.loads(self.shell("sandboxctl list --json"))["sandboxes"][0]

    def check_that_it_wanted_no_other_host(self, *but):
        self.shell(f"sandboxctl stop {self.sandbox()['name']}")
        records = [json.loads(line) for line in self.shell("sandboxctl evidence export 2>/dev/null").splitlines()]
        self.assertEqual({event["target"] for record in records for event in record.get("networkEvents", [])},
                         {self.model.address, *but})

    def write(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


class Batch(Case):
    def drive(self, agent, variable, first, second, instructions):
        self.environment[variable] = KEY
        self.write(self.home / instructions, "Always mention the-users-own-rule.\n")
        self.assertIn(ANSWER, self.shell(f"sandboxctl agent {agent} --yolo -- {first} {TASK}"))
        self.assertIn("the-users-own-rule", self.model.requests[-1][1])
        self.assertTrue("committed-42" in self.model.requests[-1][1])
        self.assertTrue(f"{variable}=sandboxd-placeholder" in self.model.requests[-1][1])

        self.assertIn(ANSWER, self.shell(f"sandboxctl agent {agent} -- {second} what-did-you-do"))
        self.assertTrue(any("what-did-you-do" in body and "committed-42" in body for _, body in self.model.requests))
        for headers, body in self.model.requests:
            self.assertIn(KEY, headers)
            self.assertNotIn(KEY, body)
        self.shell(f"! grep -rqs {KEY} ~/.local/state/sandboxd")
        self.check_that_it_wanted_no_other_host()

        self.assertFalse((self.project / "note.txt").exists())
        self.shell(f"sandboxctl changes apply {self.sandbox()['name']}")
        self.assertEqual(self.shell("git log --format=%s; git status --short; cat note.txt"),
                         "Add a note\nFirst\n" + NOTE)

    def test_claude(self):
        self.write(self.project / ".claude/settings.json", '{"sandbox": {"enabled": true, "failIfUnavailable": true}}')
        self.shell("git add .; git commit -q --amend --no-edit")
        self.drive("claude", "ANTHROPIC_API_KEY", "-p", "--continue -p", ".claude/CLAUDE.md")

    def test_codex(self):
        self.drive("codex", "OPENAI_API_KEY", "exec", "exec resume --last", ".codex/AGENTS.md")

    def test_gemini(self):
        model = "--model gemini-2.5-pro"
        self.drive("gemini", "GEMINI_API_KEY", f"{model} -p", f"{model} --resume latest -p", ".gemini/GEMINI.md")

    def test_opencode(self):
        self.drive("opencode", "ANTHROPIC_API_KEY", "run", "run --continue", ".config/opencode/AGENTS.md")

    def test_other_keys(self):
        for variable, command in (("ANTHROPIC_AUTH_TOKEN", "claude -- -p"), ("CLAUDE_CODE_OAUTH_TOKEN", "claude -- -p"),
                                  ("CODEX_API_KEY", "codex -- exec"), ("OPENAI_API_KEY", "opencode -- run")):
            with self.subTest(variable):
                self.assertIn(ANSWER, self.shell(f"{variable}={KEY} sandboxctl agent {command} hello"))
                self.assertIn(f"Bearer {KEY}", self.model.requests[-1][0])


class Terminal(Case):
    def setUp(self):
        super().setUp()
        self.tmux("new-session -d -x 100 -y 40 'PS1=host: bash --norc'")
        self.addCleanup(self.tmux, "kill-server")

    def tmux(self, words):
        return self.shell(f"tmux -u -f /dev/null -S {self.root}/tmux {words}")

    def screen(self):
        return self.tmux("capture-pane -p")

    def see(self, pattern):
        self.wait_for(lambda: re.search(pattern, self.screen(), re.MULTILINE), self.screen)

    def enter(self, text):
        self.tmux(f"send-keys -l {shlex.quote(text)}")
        self.see(re.escape(text))
        time.sleep(0.5)  # agents take a quick Enter for part of a paste
        self.tmux("send-keys Enter")

    def test_claude(self):
        self.enter(f"export ANTHROPIC_API_KEY={KEY}; clear")
        self.enter("sandboxctl agent claude")
        self.see("trust this folder")
        time.sleep(1)  # it drops keys that come at once
        self.tmux("send-keys Down Enter" if re.search("❯.*No", self.screen()) else "send-keys Enter")
        self.see("^─{100}\n❯")
        self.enter("hello")
        self.see(ANSWER)

        self.tmux("resize-window -x 120 -y 36")
        self.see("^─{120}$")

        self.enter(STALL)
        self.wait_for(lambda: STALL in self.model.requests[-1][1], self.screen)
        self.see("esc to interrupt")
        self.tmux("send-keys C-c")
        self.wait_for(lambda: "esc to interrupt" not in self.screen(), self.screen)
        self.model.resumed.set()

        self.tmux("send-keys C-z")
        self.see(r"Stopped +sandboxctl agent claude")
        self.enter("clear; fg")
        self.see("^─{120}$")
        self.tmux("send-keys -l after-fg")
        self.see("❯.*after-fg")

        self.tmux("send-keys 'C-\\'")
        self.see("detached")
        self.tmux("new-window 'PS1=host: bash --norc'")
        self.enter("sandboxctl agent claude")
        self.see("❯.*after-fg")
        self.tmux("kill-window")
        self.enter("clear; sandboxctl agent claude; echo code $?")
        self.see("❯.*after-fg")
        self.tmux("send-keys C-u")
        self.enter("/exit")
        self.see("^code 0")
        self.assertEqual(self.sandbox()["state"], "stopped")
        self.check_that_it_wanted_no_other_host()

    def reaches_its_prompt(self, agent, variable, question, prompt, *hosts):
        self.enter(f"clear; {variable}={KEY} sandboxctl agent {agent}")
        if question:
            self.see(question)
            time.sleep(1)
            self.tmux("send-keys Enter")
        self.see(prompt)
        self.enter("hello")
        self.see(ANSWER)
        self.check_that_it_wanted_no_other_host(*hosts)

    def test_codex(self):
        # No setting keeps it from looking for announcements.
        self.reaches_its_prompt("codex", "OPENAI_API_KEY", "[Tt]rust", "for shortcuts", "raw.githubusercontent.com:443")

    def test_codex_login(self):
        issuer = f"http://{self.model.address}"
        self.enter(f"clear; sandboxctl agent codex -e CODEX_APP_SERVER_LOGIN_ISSUER={issuer}")
        self.see("Sign in with ChatGPT")
        self.tmux("send-keys Enter")
        self.see("state=")
        link = re.sub(r" *\n *", "", self.screen())
        self.assertIn(f"{issuer}/oauth/authorize", link)
        # What the browser does, once the user has agreed.
        path = "/auth/callback?code=code&state=" + re.search(r"state=([^&]+)", link)[1]
        while path:
            browser = HTTPConnection("127.0.0.1", 1455)
            browser.request("GET", path)
            target = urllib.parse.urlsplit(browser.getresponse().getheader("Location", ""))
            path = target.port == 1455 and f"{target.path}?{target.query}"
            browser.close()
        self.wait_for(lambda: "kept" in self.shell("sandboxctl agent list"), self.screen)
        self.assertIn("Logged in using ChatGPT",
                      self.shell("mkdir ../other; cd ../other; sandboxctl agent codex -- login status"))

    def test_gemini(self):
        self.reaches_its_prompt("gemini -- -m gemini-2.5-pro", "GEMINI_API_KEY", None, "Type your message")

    def test_opencode(self):
        self.reaches_its_prompt("opencode", "ANTHROPIC_API_KEY", None, "Ask anything")


if __name__ == "__main__":
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit(__doc__)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    os.execvp("setpriv", ["setpriv", "--inh-caps=-all", "--ambient-caps=-all", sys.executable, "-B", "-m", "unittest",
                          "-v", *(f"test_agents.{name}" for name in sys.argv[1:])])
