"""The question on the caller's terminal, in tmux."""

import re
import time

from asking import Asking, answers
from case import PROGRAMS, needs
from packages import publish_nosy
from servers import CompanyProxy, Web

PROMPT = "Allow it? [y]es, yes and [s]ave, [n]o:"


def styles_left_by(captured):
    """What still holds after a part of the screen, as tmux spells it: a code for each style, and shifts."""
    styles = {}
    for code in map(int, re.findall(r"\x1b\[(\d+)m", captured)):
        styles = {**styles, code // 10: code} if code else {}
    shifted = captured.rfind("\x0e") > captured.rfind("\x0f")
    return {*styles.values(), *["shifted"] * shifted} - {39, 49}


@needs("tmux")
class InTmux(Asking):
    def tmux(self, *arguments, **options):
        return self.host("tmux", "-u", "-f", "/dev/null", "-S", self.root / "tmux", *arguments, **options).stdout

    def open(self, name="main"):
        self.tmux("new-session", "-d", "-s", name, "-x", "140", "-y", "50", "env",
                  f"PATH={PROGRAMS}:/usr/local/bin:/usr/bin:/bin", "PS1=ready> ", "bash", "--norc")
        self.addCleanup(self.tmux, "kill-session", "-t", name, status=None)
        self.see("ready>", name)

    def type(self, text, name="main"):
        self.tmux("send-keys", "-t", name, "-l", text)

    def screen(self, name="main", *flags):
        return self.tmux("capture-pane", "-p", "-J", *flags, "-t", name).rstrip()

    def see(self, text, name="main"):
        try:
            self.until(lambda: text in self.screen(name))
        except AssertionError:
            self.fail(f"no {text!r} in:\n{self.screen(name)}")

    def answer(self, key, name="main"):
        """A key in the question's first half second is dropped, and nothing shows when that is over."""
        self.until(lambda: self.screen(name).endswith(PROMPT))
        shown = self.screen(name)
        for tries in range(600):
            time.sleep(0.1)
            if self.screen(name) != shown:
                return
            if tries % 20 == 6:
                self.type(key, name)
        self.fail(f"no answer was taken:\n{shown}")

    def run_script(self, script, tail=""):
        (self.project / "script").write_text(script)
        self.type(f"clear; sandboxctl run -q -p {self.policy()} -- bash script {tail}; echo exit=$?\n")

    @needs("npm")
    def test_npm_install_takes_one_question_and_one_key_and_none_the_second_time(self):
        proxy = self.keep(CompanyProxy("staff", "secret"))
        self.start_daemon(HTTPS_PROXY=f"http://staff:secret@proxy.test:{proxy.port}")
        registry = self.keep(Web("outside.test", self.authority))
        publish_nosy(registry, {"canary": "/absent", "outside": "/absent", "port": self.web.port})
        (self.project / "package.json").write_text("{}")
        (self.project / ".npmrc").write_text(f"registry={registry.url}\ncafile=/etc/ssl/certs/ca-certificates.crt\n"
                                             "audit=false\nupdate-notifier=false\n")
        self.open()
        install = "clear; sandboxctl run -p package-install -- npm install nosy; echo exit=$?\n"
        self.type(install)
        self.see(registry.target)
        self.assertEqual(proxy.connections, 0)
        self.answer("s")
        self.see("exit=0")
        self.assertIn("added 1 package", self.screen())
        self.assertEqual(self.screen().count(PROMPT), 1)
        self.assertEqual(answers(self.last_record()), [(registry.target, "allow", True, True)])

        self.type(install.replace("exit=", "again="))
        self.see("again=0")
        self.assertIn("added 1 package", self.screen())
        self.assertNotIn(PROMPT, self.screen())
        self.assertEqual(answers(self.last_record()), [])
        self.assertEqual({request.path for request in proxy.requests}, {registry.target})

    def test_a_fake_question_a_typed_answer_and_the_terminals_replies_gain_nothing(self):
        self.start_daemon()
        self.open()
        # The terminal's reply to a request for its status ends in "n".
        self.run_script(f"""
            printf '{PROMPT}\\033[5n'; read -r line; printf 'got %q\\n' "$line"; read -r go
            echo y; echo y >&2; (echo y >/dev/tty; echo y >/proc/self/fd/0) 2>/dev/null
            while sleep 0.02; do printf '\\033[5n'; done &
            curl -fsS {self.web.url}; kill $!
            while read -r line; do [[ $line == *after ]] && break; echo "$line"; done; printf 'then %q\\n' "$line" """)
        self.see(PROMPT + "^[[0n")
        self.type("s\n")
        self.see(r"got $'\E[0ns'")
        self.assertEqual((self.pending(), self.saved_file.exists()), ([], False))

        self.type("go\ns")
        self.see("wants to connect")
        self.type("meanwhile\n")
        self.answer("y")
        self.see("hello")
        self.type("after\n")
        self.see("exit=0")
        self.assertNotIn("meanwhile", self.screen())
        self.assertNotRegex(self.screen(), r"then (\$')?s")
        self.assertEqual(answers(self.last_record()), [(self.web.target, "allow", True, False)])

    def test_output_can_neither_restyle_nor_hide_nor_overwrite_the_question(self):
        self.start_daemon()
        self.open()
        disguise = r"\033[8;30;40m\033(0\033)0\016\033[?7l\033[4h\033[2;3r\033[?6h"
        for unfinished, tail in ((r"\033]0;", ""), (r"\033Pq\033", "2>&1 | cat")):
            self.run_script(f"""
                printf 'disguised{disguise}'; read -r go
                hide() {{ printf '\\033\\033\\\\\\033[2J{disguise}hidden{unfinished}'; }}
                hide; while sleep 0.01; do hide; done &
                sleep 0.1; curl -fsS {self.web.url} >/dev/null 2>&1; kill $!; wait; printf '\\033\\033\\\\\\033c'""",
                            tail=tail)
            self.see("disguised")
            self.type("go\n")
            self.see(PROMPT)
            self.assertRegex(self.screen("main", "-e"),
                             rf"(?s)sandboxctl: run \w+ wants to connect to\n\n    {self.web.target}\n[^\x1b\x0e]*$")
            before = self.screen("main", "-e").partition("sandboxctl: run")[0]
            self.assertIn("\x1b[8m", before)
            self.assertEqual(styles_left_by(before), set())
            self.answer("n")
            self.see("exit=0")
            self.assertEqual(answers(self.last_record()), [(self.web.target, "deny", True, False)])
        self.assertEqual(self.web.connections, 0)

    def test_a_question_gives_the_terminal_back_when_it_is_answered_elsewhere_suspended_or_interrupted(self):
        self.start_daemon()
        self.open()
        self.run_script(f"curl -fsS {self.web.url}; curl -fsS http://other.test:{self.web.port}")
        self.see(PROMPT)
        self.ctl("egress", "allow", self.question()["runId"], "web.test")
        self.see("this question is closed")
        self.see(f"other.test:{self.web.port}")
        self.tmux("send-keys", "-t", "main", "C-z")
        self.see("Stopped")
        self.type("clear; fg\n")
        self.until(lambda: "Stopped" not in self.screen() and self.screen().endswith(PROMPT))
        self.tmux("send-keys", "-t", "main", "C-c")
        self.until(lambda: self.screen().endswith("ready>"))
        self.type("stty -a | grep -ow -e '-*icanon' -e '-*echo' | xargs echo modes:\n")
        self.see("modes: icanon echo")

    def test_under_a_terminal_it_only_rings_and_watch_answers(self):
        self.start_daemon()
        self.open()
        self.open("other")
        bell = ("display-message", "-p", "-t", "main", "#{window_bell_flag}")
        (self.project / "script").write_text(f"echo started; read -r go; curl -fsS {self.web.url}")
        self.ctl("run", "-d", "-t", "--name", "box", "-p", self.policy(), "--", "bash", "script")
        self.type("sandboxctl attach box; echo exit=$?\n")
        self.see("started")
        self.assertEqual(self.tmux(*bell), "0\n")
        self.type("go\r")
        self.until(lambda: self.tmux(*bell) == "1\n")
        self.assertNotIn("web.test", self.screen())

        self.type("sandboxctl egress watch box\n", "other")
        self.see("sandbox box wants to connect", "other")
        self.answer("y", "other")
        self.see("hello")
        self.see("exit=0")
