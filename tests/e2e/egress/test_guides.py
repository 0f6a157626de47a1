"""The commands in docs/guides, as they stand. Only a registry's address is replaced, by a server of the test's.

The guide to agents is followed in tests/e2e/readme.
"""

import re
from pathlib import Path

from case import PROGRAMS, Case, needs
from packages import publish_npm, publish_wheel
from servers import Web

SOURCE = Path(__file__).resolve().parents[3]


class Guides(Case):
    def setUp(self):
        super().setUp()
        self.environment.update(PATH=f"{PROGRAMS}:{self.environment['PATH']}", PYTHONPATH=str(SOURCE / "client/python"))
        self.start_daemon()

    def follow(self, guide, replacements=()):
        """Runs each block, compares its output where the guide shows one, and returns all that was printed."""
        page = (SOURCE / "docs/guides" / guide).read_text()
        for old, new in replacements:
            page = page.replace(old, new)
        printed = ""
        for language, code, shown in re.findall(r"(?s)```(sh|python)\n(.*?)```\n(?:\n```text\n(.*?)```)?", page):
            output = self.host(*(["sh", "-ec"] if language == "sh" else ["python3", "-Bc"]), code).stdout
            self.assertEqual(output, shown or output)
            printed += output
        return printed

    @needs("git", "make")
    def test_review_a_pull_request(self):
        self.host("sh", "-ec", """
            git config --global user.name Test; git config --global user.email test@example.com
            git init -q -b main ../upstream; cd ../upstream
            echo 'test:' >Makefile; git add Makefile; git commit -qm first
            git switch -q --detach; echo 'test:; touch built; echo tested' >Makefile; git commit -qam proposal
            git update-ref refs/pull/123/head HEAD; git switch -q main
            git clone -q . ../project; echo '# mine' >>../project/Makefile""")
        self.assertRegex(self.follow("review-a-pull-request.md"), r"(?s)Makefile \| 2 .*\ntested\n\?\? built\n")
        self.assertEqual(self.host("git", "status", "-sb").stdout, "## main...origin/main\n M Makefile\n")
        self.assertEqual((self.project / "Makefile").read_text(), "test:\n# mine\n")

    @needs("npm")
    def test_install_packages(self):
        registry = self.keep(Web("localhost"))
        publish_npm(registry, "some-package", {"index.js": "console.log('in node')"})
        publish_wheel(registry, "some-package", "print('in python')")
        (self.project / "package.json").write_text("{}")
        (self.project / ".npmrc").write_text(f"registry={registry.url}\naudit=false\nupdate-notifier=false\n")
        printed = self.follow("install-packages.md", [("https://registry.example.com", registry.url),
                                                      ("registry.example.com:443", registry.target)])
        self.assertTrue(printed.endswith("in node\nin python\n"), printed)
        self.assertEqual(self.host(".venv/bin/python", "-c", "import some_package").stdout, "in python\n")

    @needs("jq")
    def test_call_it_from_a_program(self):
        self.assertEqual(self.follow("call-it-from-a-program.md").count("\n"), 2)
        self.assertEqual((self.project / "answer.py").read_text(), "ANSWER = 42\n")

    @needs("jq")
    def test_run_a_batch(self):
        self.assertIn("ok: 4 jobs, each with one signed result", self.follow("run-a-batch.md"))
