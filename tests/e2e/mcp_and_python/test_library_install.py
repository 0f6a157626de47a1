"""The Python library as pip installs it, with no package index."""

import shutil
import sys
from pathlib import Path

from user import SOURCE, User


class Install(User):
    def test_it_installs_from_a_checkout_and_from_git_and_runs_50_sandboxes_at_once(self):
        python = str(self.home / "venv/bin/python")
        pip = [python, "-m", "pip", "--isolated", "--disable-pip-version-check"]
        self.host(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", self.home / "venv")
        checkout = self.root / "checkout"
        shutil.copytree(SOURCE / "client/python", checkout / "client/python")
        self.host("sh", "-ec", "git init -q; git add -A; git -c user.name=T -c user.email=t@example.com commit -qm all",
                  cwd=checkout)

        for source in (checkout / "client/python", f"git+file://{checkout}#subdirectory=client/python"):
            self.host(*pip, "install", "--no-index", "--force-reinstall", source)
            file, version = self.host(python, "-c", "import sandboxd as s; print(s.__file__, s.__version__)").split()
            self.assertTrue(Path(file).is_relative_to(self.home / "venv"), file)
            self.assertTrue(Path(file).with_name("py.typed").exists())
            self.assertEqual(version, self.host("sandboxctl", "--version").split()[-1])
        shutil.rmtree(checkout)

        self.assertEqual(self.host(python, "-W", "error", SOURCE / "tests/e2e/mcp_and_python/fifty.py"),
                         "50 at once\n")
        self.assertEqual((self.sandboxes(), list(self.project.iterdir())), ({}, []))
