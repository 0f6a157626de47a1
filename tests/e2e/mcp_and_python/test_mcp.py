"""`sandboxctl mcp`, through a client of the test's own. tests/mcp/official-client tries the official ones."""

import itertools
import json
import os
import queue
import re
import subprocess
import threading
from pathlib import Path

from user import PATIENCE, User, eventually

VERSION, CAPABILITIES = "io.modelcontextprotocol/protocolVersion", "io.modelcontextprotocol/clientCapabilities"
META = {VERSION: "2026-07-28", CAPABILITIES: {}}
TOOLS = ["exec", "read_file", "write_file", "list_files", "diff"]


class Client:
    def __init__(self, *flags, **options):
        self.server = subprocess.Popen(["sandboxctl", "mcp", *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                       **options)
        self.lines, self.ids, self.meta = queue.Queue(), itertools.count(1), META
        self.reader = threading.Thread(target=self._read)
        self.reader.start()

    def _read(self):
        for line in self.server.stdout:
            self.lines.put(line)
        self.lines.put(b'"closed"')

    def write(self, data):
        self.server.stdin.write(data if isinstance(data, bytes) else json.dumps(data).encode() + b"\n")
        self.server.stdin.flush()

    def read(self):
        return json.loads(self.lines.get(timeout=PATIENCE).decode())

    def message(self, method, meta=None, **params):
        return {"jsonrpc": "2.0", "id": next(self.ids), "method": method,
                "params": {"_meta": {**self.meta, **(meta or {})}, **params}}

    def request(self, method, meta=None, **params):
        self.write(message := self.message(method, meta, **params))
        answer = self.read()
        assert answer["id"] == message["id"], answer
        return answer

    def initialize(self, version):
        self.meta = {}
        result = self.request("initialize", protocolVersion=version, capabilities={})["result"]
        self.write({"jsonrpc": "2.0", "method": "notifications/initialized"})
        return result

    def tool(self, name, fails=False, **arguments):
        result = self.request("tools/call", name=name, arguments=arguments)["result"]
        assert result["isError"] == fails, result
        return result["content"][0]["text"]

    def close(self):
        self.server.stdin.close()
        code = self.server.wait(PATIENCE)
        self.reader.join()
        self.server.stdout.close()
        return code


class Case(User):
    def client(self, *flags, **options):
        client = Client(*flags, stderr=subprocess.DEVNULL, **options)
        self.addCleanup(client.close)
        return client

    def refusal(self, *flags):
        done = subprocess.run(["sandboxctl", "mcp", *flags], input="", capture_output=True, text=True, timeout=PATIENCE)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        return done.stderr

    def only_sandbox(self):
        [sandbox] = self.sandboxes().values()
        return sandbox


class Protocol(Case):
    def test_a_request_that_names_its_revision_needs_no_handshake(self):
        client = self.client()
        found, listed = client.request("server/discover")["result"], client.request("tools/list")["result"]
        self.assertEqual((found["supportedVersions"][0], found["capabilities"]), ("2026-07-28", {"tools": {}}))
        self.assertIn("sandboxctl changes review mcp-project-", found["instructions"])
        self.assertEqual([tool["name"] for tool in listed["tools"]], TOOLS)
        for result in (found, listed):
            self.assertEqual((result["resultType"], result["cacheScope"], type(result["ttlMs"])),
                             ("complete", "private", int))
            self.assertEqual(result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], "sandboxd")

        error = client.request("tools/list", {VERSION: "2099-01-01"})["error"]
        self.assertEqual((error["code"], error["data"]),
                         (-32022, {"requested": "2099-01-01", "supported": found["supportedVersions"]}))
        self.assertEqual(client.request("ping")["error"]["code"], -32601)
        for client.meta in ({VERSION: "2026-07-28"}, {}):
            self.assertEqual(client.request("tools/list")["error"]["code"], -32602)

    def test_each_earlier_revision_works_after_initialize(self):
        for asked in ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "1999-01-01"):
            client = self.client()
            self.assertEqual(client.initialize(asked)["protocolVersion"], asked.replace("1999-01-01", "2025-11-25"))
            self.assertEqual(client.request("ping")["result"], {})
            self.assertEqual(list(client.request("tools/list")["result"]), ["tools"])
            self.assertIn("hello", client.tool("exec", command="echo hello"))
            batch = [client.message("tools/call", name="list_files"), client.message("ping")]
            client.write(batch)
            if asked == "2025-03-26":
                self.assertCountEqual([answer["id"] for answer in client.read()], [entry["id"] for entry in batch])
            else:
                self.assertEqual(client.read()["error"]["code"], -32600)

    def test_a_bad_message_gets_an_error_and_the_server_goes_on(self):
        client = self.client()
        for line, code in ((b"{", -32700), (b"\xff", -32700), (b"[" * 100_000, -32700), (b"x" * (17 << 20), -32700),
                           (b"7", -32600), (b"[]", -32600), (b'{"jsonrpc":"2.0","id":null,"method":"ping"}', -32600),
                           (b'{"id":1,"method":"ping"}', -32600),
                           (b'{"jsonrpc":"2.0","id":"a","method":"tools/call","params":[]}', -32602)):
            client.write(line + b"\n")
            self.assertEqual(client.read()["error"]["code"], code, line[:80])
        client.write(b'\r\n\n{"jsonrpc":"2.0","method":"notifications/cancelled"}\n{"id":1,"result":{}}\n')
        client.write(b'\xef\xbb\xbf{"jsonrpc":"2.0","id":0,"method":"ping"}\r\n')
        self.assertEqual(client.read(), {"jsonrpc": "2.0", "id": 0, "result": {}})
        self.assertEqual(client.request("resources/list")["error"]["code"], -32601)
        self.assertEqual(client.request("tools/call", name="exec", arguments="ls")["error"]["code"], -32602)
        self.assertIn('needs the argument "command"', client.tool("exec", fails=True))
        self.assertIn("must be a string", client.tool("exec", fails=True, command=7))
        self.assertIn("whole number", client.tool("read_file", fails=True, path="x", offset=-1))
        client.tool("exec", command="true", cwd=None, timeout_seconds=100.0)

    def test_progress_comes_while_a_call_runs_and_cancelling_ends_only_that_call(self):
        client = self.client()
        call = client.message("tools/call", {"progressToken": "token"}, name="exec",
                              arguments={"command": "echo first; echo working; sleep 600"})
        client.write(call)
        seen = [client.read()["params"]]
        while len(seen) < 2 or seen[-1].get("message") != "working":
            seen.append(client.read()["params"])
        self.assertEqual({entry["progressToken"] for entry in seen}, {"token"})
        self.assertTrue(all(early["progress"] < late["progress"] for early, late in zip(seen, seen[1:])))

        other = client.message("tools/call", name="exec", arguments={"command": "until [ -e go ]; do sleep 0.02; done"})
        client.write(other)
        eventually(lambda: self.only_sandbox()["commands"] == 2, "both run")
        client.write({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": call["id"]}})
        client.write(marker := client.message("tools/list"))
        while client.read().get("id") != marker["id"]:
            pass
        eventually(lambda: self.only_sandbox()["commands"] == 1, "the cancelled one ends")
        self.host("sandboxctl", "exec", self.only_sandbox()["name"], "--", "touch", "go")
        answer = client.read()
        self.assertEqual((answer["id"], answer["result"]["isError"]), (other["id"], False))
        self.assertEqual((client.close(), client.read()), (0, "closed"))


class Tools(Case):
    def test_changes_stay_pending_and_the_next_server_goes_on_with_them(self):
        Path("old").write_text("one\n")
        self.sandboxes()
        bare = {"HOME": os.environ["HOME"], "PATH": os.environ["PATH"]}
        client = self.client("--project", self.project, env=bare, cwd="/")
        self.assertEqual(client.tool("diff"), "nothing has changed\n")
        client.tool("write_file", path="sub/new", content="é\n")
        client.tool("write_file", path="old", content="two\n", append=True)
        text = client.tool("exec", command="cat new -; echo oh >&2; exit 3", cwd="sub", stdin="in", fails=True)
        self.assertEqual(text, "exit code 3\n--- stdout\né\nin\n--- stderr\noh\n")
        self.assertEqual(client.tool("list_files"), "old (8 bytes)\nsub/\n")
        self.assertIn(" one\n+two\n", client.tool("diff"))
        self.assertNotIn("+two", client.tool("diff", path="sub"))
        self.assertEqual(client.close(), 0)

        self.assertEqual((os.listdir(), self.only_sandbox()["state"]), (["old"], "stopped"))
        client = self.client()
        self.assertEqual(client.tool("read_file", path="old"), "one\ntwo\n")
        self.assertEqual(self.ask("evidence", "show", "last")["runtime"]["id"],
                         os.environ.get("SANDBOXD_RUNTIME", "native"))
        self.host("sandboxctl", "changes", "apply", self.only_sandbox()["name"])
        self.assertEqual((Path("sub/new").read_text(), client.tool("diff")), ("é\n", "nothing has changed\n"))

    def test_long_output_is_cut_with_a_note(self):
        client = self.client()
        text = client.tool("exec", command="seq 100000 | tee numbers; mkdir many; touch $(seq -f many/%060g 700)")
        self.assertLess(len(text), 17_000)
        head, left_out, total, tail = re.fullmatch(r"(?s).*stdout\n(.*)\[cut: (\d+) of (\d+) bytes[^\n]*\n(.*)",
                                                   text).groups()
        whole = "".join(f"{number}\n" for number in range(1, 100_001))
        self.assertTrue(whole.startswith(head) and whole.endswith("\n" + tail))
        self.assertEqual((len(head + tail) + int(left_out), int(total)), (len(whole), len(whole)))
        self.assertRegex(client.tool("list_files", path="many"), r"\[cut: \d+ more")
        self.assertRegex(client.tool("diff", path="numbers"), r"\[cut: .*pass a path")

        client.tool("write_file", path="wide", content="€" * 30_000)
        self.assertNotIn("\ufffd", client.tool("exec", command="cat wide"))
        parts = [client.tool("read_file", path="wide")]
        while found := re.search(r"\n\[cut: .* offset (\d+)\]$", parts[-1]):
            parts[-1:] = parts[-1][:found.start()], client.tool("read_file", path="wide", offset=int(found[1]))
        self.assertEqual((len(parts), "".join(parts)), (3, "€" * 30_000))

    def test_a_refusal_says_what_to_do(self):
        (self.home / "mine.yaml").write_text("id: mine\nextends: dev\nsyscalls: {deny: [unshare]}\n")
        client = self.client("-p", self.home / "mine.yaml")
        self.assertIn("tell the user", client.tool("write_file", fails=True, path="/usr/file", content=""))
        self.assertIn("tell the user", client.tool("exec", fails=True, command="touch /usr/file"))
        self.assertRegex(client.tool("exec", fails=True, command="unshare -U true"), "(?s)unshare.*tell the user")
        self.assertIn("Raise timeout_seconds", client.tool("exec", fails=True, command="sleep 600", timeout_seconds=1))
        self.assertIn("No such file", client.tool("read_file", fails=True, path="absent"))
        self.assertIn("through exec", client.tool("read_file", fails=True, path="/usr/bin/env"))
        self.host("sandboxctl", "rm", "--force", self.only_sandbox()["name"])
        self.assertIn("start this MCP server again", client.tool("list_files", fails=True))

    def test_no_tool_gets_past_the_policy(self):
        for file in (self.home / "diary", self.project / ".env"):
            file.write_text("very-private")
        os.environ["TOKEN"] = "very-private"
        client = self.client()
        probe = f"env; cat .env {self.home}/diary; true"
        self.assertEqual(self.host("sh", "-c", probe).count("very-private"), 3)
        self.assertNotIn("very-private", client.tool("exec", command=probe))
        client.tool("read_file", fails=True, path="../diary")
        answer = client.request("tools/call", name="read_file", arguments={"path": ".env"})
        self.assertNotIn("very-private", str(answer))
        for key in ("policy", "environment", "set", "allow", "id"):
            self.assertIn("it takes only: command,", client.tool("exec", fails=True, command="true", **{key: "x"}))
        self.assertEqual(client.request("tools/call", name="apply")["error"]["code"], -32602)
        for method in ("changes.apply", "egress.answer", "run"):
            self.assertEqual(client.request(method)["error"]["code"], -32601)
        probe = f"test -S {self.ask('status')['daemon']['socket']}"
        self.host("sh", "-c", probe)
        client.tool("exec", fails=True, command=probe)

    def test_diff_shows_nothing_of_a_file_that_the_policy_hides(self):
        client = self.client()
        client.tool("write_file", path=".env", content="planted\n")
        client.tool("write_file", path="plain", content="shown\n")
        Path(".env").write_text("very-private\n")
        for _ in range(2):
            text = client.tool("diff")
            self.assertIn("+shown", text)
            self.assertNotIn("very-private", text)
            client.close()
            client = self.client()


class Starting(Case):
    def test_a_bad_policy_or_project_is_refused_at_the_start(self):
        self.assertIn("dve", self.refusal("-p", "dve"))
        self.assertIn('"absent" is not a directory', self.refusal("--project", "absent"))
        self.assertIn("cannot be a sandbox's name", self.refusal("--name", "Work"))
        self.assertIn("does not mount", self.refusal("--project", self.home))
        self.assertEqual(self.sandboxes(), {})

    def test_the_model_is_told_what_becomes_of_its_writes(self):
        (self.home / "open.yaml").write_text("id: open\nextends: dev\nfilesystem: {project: writable}\n")
        for policy, directory, words in (("default", self.project, "is read-only"), ("dev", self.home, "no project"),
                                         (self.home / "open.yaml", self.project, "own files at once")):
            client = self.client("-p", policy, cwd=directory)
            self.assertIn(words, client.request("server/discover")["result"]["instructions"])
            self.assertIn(words, client.tool("diff"))

    def test_the_policy_is_the_one_that_was_asked_for_at_the_start(self):
        def write(files):
            (self.home / "mine.yaml").write_text(f"id: mine\nextends: dev\nresources: {{openFiles: {files}}}\n")

        flags = ("-p", "mine.yaml", "--project", "project")
        os.chdir(self.home)
        write(99)
        client = self.client(*flags)
        client.tool("write_file", path="work", content="")
        write(88)
        self.host("sandboxctl", "stop", self.only_sandbox()["name"])
        self.assertIn("\n99\n", client.tool("exec", command="ulimit -n"))
        self.assertIn("another server uses", self.refusal(*flags))
        client.close()
        self.assertIn("\n88\nwork\n", self.client(*flags).tool("exec", command="ulimit -n; ls"))

    def test_a_named_sandbox_keeps_its_policy_and_its_project(self):
        self.host("sandboxctl", "create", "work", "-p", "dev", "--set", "resources.openFiles=99")
        client = self.client("--name", "work", cwd="/")
        self.assertIn(f"\n99\n{self.project}\n", client.tool("exec", command="ulimit -n; pwd"))
        client.close()
        self.assertEqual(self.only_sandbox()["state"], "running")
        self.assertIn("is for", self.refusal("--name", "work", "--project", self.root))

    def test_servers_share_a_sandbox_and_the_last_to_leave_stops_it(self):
        first = self.client()
        first.tool("exec", command="sleep 600 >/dev/null 2>&1 & echo $! >/tmp/pid")
        second = self.client()
        second.tool("list_files")
        first.close()
        second.tool("exec", command="kill -0 $(cat /tmp/pid)")
        second.write(second.message("tools/call", name="exec", arguments={"command": "sleep 600"}))
        eventually(lambda: self.only_sandbox()["commands"] == 1, "the command runs")
        second.server.terminate()
        self.assertEqual((second.close(), self.only_sandbox()["state"]), (0, "stopped"))
