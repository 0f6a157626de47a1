"""What the tests of questions share."""

import json
import subprocess
import time

from case import DEADLINE, PROGRAMS, Case
from servers import Web


def answers(record):
    return [(each["target"], each["answer"], each["asked"], each["saved"]) for each in record.get("networkAnswers", [])]


class Asking(Case):
    def setUp(self):
        super().setUp()
        self.web = self.keep(Web("web.test"))
        self.saved_file = self.home / ".config/sandboxd/saved-hosts.yaml"

    def asking(self, **network):
        return self.policy(**{"askUnattended": True, "askSeconds": DEADLINE, **network})

    def json_of(self, *arguments):
        return json.loads(self.ctl(*arguments, "--json").stdout)

    def until(self, look):
        deadline = time.monotonic() + DEADLINE / 4
        while not (found := look()):
            self.assertLess(time.monotonic(), deadline, "it never came to that")
            time.sleep(0.03)
        return found

    def pending(self):
        return self.json_of("egress", "pending")["questions"]

    def question(self, connections=1):
        return self.until(lambda: [each for each in self.pending() if each["connections"] == connections])[0]

    def client(self, policy, *flags):
        """A sandbox that makes a CONNECT for each line that it is sent, and prints the statuses as they come."""
        return self.start([PROGRAMS / "sandboxctl", "run", "-p", policy, *flags, "--", "python3",
                           self.workload("connects.py")],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    def connect(self, client, *targets):
        print(*targets, sep="\n", file=client.stdin, flush=True)

    def heard(self, client):
        return client.stdout.readline().strip()

    def status(self, client, target):
        self.connect(client, target)
        return self.heard(client).removeprefix(target + " ")

    def finish(self, client):
        client.stdin.close()
        self.assertEqual(client.wait(DEADLINE), 0)
        return self.last_record()
