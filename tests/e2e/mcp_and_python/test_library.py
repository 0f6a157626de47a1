"""The Python library, against the real daemon."""

import asyncio
import os
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import sandboxd
from sandboxd import AsyncSandbox, Sandbox
from user import PATIENCE, SOURCE, User, eventually


class Commands(User):
    def test_a_result_has_the_exit_code_the_output_and_the_record(self):
        with Sandbox(policy="dev", cwd=".") as box:
            box.write_file("sub/t.py", "print(6 * 7)")
            result = box.exec(["python3", Path("t.py")], cwd="sub", timeout=PATIENCE)
            self.assertEqual((result.exit_code, result.stdout, result.timed_out), (0, "42\n", False))
            self.assertEqual(self.ask("evidence", "show", result.run_id), result.evidence)
            self.assertEqual(result.evidence["runtime"]["id"], os.environ.get("SANDBOXD_RUNTIME", "native"))

            result = box.exec('cat; printf "$WORD" >&2; exit 3', stdin=b"a\xff\0", env={"WORD": "é"})
            self.assertEqual((result.exit_code, result.stdout, result.stdout_bytes, result.stderr),
                             (3, "a\ufffd\0", b"a\xff\0", "é"))
            self.assertEqual(box.exec(["printf", "%s", "$HOME; *"]).stdout, "$HOME; *")
            self.assertEqual(box.exec(["no-such-program"]).exit_code, 127)
            with self.assertRaisesRegex(sandboxd.CommandFailed, "exited 4\nwhy"):
                box.exec("echo why >&2; exit 4", check=True)
            late = box.exec("sleep 600", timeout=0.1)
            self.assertEqual((late.exit_code, late.timed_out), (124, True))

    def test_output_streams_while_the_command_runs_and_closing_ends_it(self):
        with Sandbox() as box:
            with box.stream("echo one; until [ -e go ]; do sleep 0.02; done; echo two >&2; exit 5") as output:
                self.assertEqual(next(output).text, "one\n")
                box.write_file("go", "")
                self.assertEqual([(piece.stream, piece.text) for piece in output], [("stderr", "two\n")])
            self.assertEqual(output.result.exit_code, 5)

            with box.stream("echo on; sleep 600") as output:
                next(output)
            self.assertEqual(self.sandboxes()[box.name]["commands"], 0)
            with self.assertRaisesRegex(sandboxd.Error, "no result"):
                output.result
            for _ in box.stream("yes"):
                break
            self.assertEqual(box.apply(), 1)

    def test_files_keep_every_byte_of_their_names_and_contents(self):
        data, name = bytes(range(256)) * 17_000, os.fsdecode(b"odd\xff")
        with Sandbox() as box:
            box.write_file(name, data, mode=0o500)
            box.write_file("text", "a\r\n")
            box.write_file("text", "\ufeffb", append=True)
            self.assertTrue(box.read_bytes(name) == data)
            self.assertEqual(box.read_file("text"), "a\r\n\ufeffb")
            self.assertEqual(box.list_files()[0], sandboxd.FileInfo(name, "file", len(data), 0o500, None))
            self.assertEqual([change.path for change in box.changes()], [name, "text"])
            with self.assertRaisesRegex(sandboxd.CallFailed, "absent.*No such file"):
                box.read_file("absent")

    def test_each_option_reaches_the_sandbox_also_after_a_stop(self):
        (self.home / "data").mkdir()
        (self.home / "data/file").write_text("shown ")
        policy = {"extends": "dev", "process": {"environment": {"ONE": "1 "}}}
        with Sandbox(policy, env={"TWO": "second "}, settings={"resources.openFiles": 99},
                     read_only=[self.home / "data"]) as box:
            for _ in range(2):
                result = box.exec(f'cat {self.home}/data/file; printf "$ONE$TWO"; ulimit -n', check=True)
                self.assertEqual(result.stdout, "shown 1 second 99\n")
                self.host("sandboxctl", "stop", box.name)

    def test_a_credential_is_still_at_hand_when_the_sandbox_starts_again(self):
        os.environ["SOME_KEY"] = "the-real-key"
        credential = {"secret": "SOME_KEY", "url": "http://localhost:1", "header": "x-api-key: {}"}
        with Sandbox({"extends": "dev", "network": {"mode": "allowlist", "credentials": [credential]}}) as box:
            for _ in range(2):
                self.assertNotIn("the-real-key", box.exec("env", check=True).stdout)
                self.host("sandboxctl", "stop", box.name)

    def test_threads_share_a_sandbox(self):
        with Sandbox() as box, ThreadPoolExecutor(8) as pool:
            printed = pool.map(lambda number: box.exec(["echo", str(number)]).stdout, range(24))
            self.assertEqual(list(printed), [f"{number}\n" for number in range(24)])

    def test_bad_input_is_named_and_leaves_nothing(self):
        with self.assertRaisesRegex(sandboxd.CallFailed, "dve"):
            Sandbox("dve")
        with self.assertRaisesRegex(sandboxd.CallFailed, "absent"):
            Sandbox(cwd="absent")
        with self.assertRaisesRegex(sandboxd.CallFailed, "cannot be a sandbox's name"):
            Sandbox(name="")
        with self.assertRaisesRegex(TypeError, "read_only takes a list"):
            Sandbox(read_only="/usr")
        with Sandbox() as box:
            self.assertRaisesRegex(ValueError, "timeout", box.exec, "true", timeout=0)
            self.assertRaisesRegex(TypeError, "paths takes a list", box.discard, "file")
            self.assertRaisesRegex(sandboxd.CallFailed, "write_file", box.exec, "cat", stdin="x" * (9 << 20))
        self.assertRaisesRegex(sandboxd.Error, "is closed", box.exec, "true")
        self.assertEqual(self.sandboxes(), {})


class Changes(User):
    def test_leaving_discards_what_was_not_applied(self):
        Path("old").write_text("old\n")
        with Sandbox() as box:
            box.exec("echo new >old; touch applied discarded left")
            self.assertEqual([(change.path, change.kind) for change in box.changes()],
                             [("applied", "added"), ("discarded", "added"), ("left", "added"), ("old", "changed")])
            self.assertIn("-old\n+new\n", box.diff())
            self.assertEqual((box.apply([]), box.discard([]), box.diff([])), (0, 0, ""))
            self.assertEqual((box.apply(box.changes()[:1]), box.discard(["discarded"])), (1, 1))
            self.assertEqual(box.exec("ls").stdout, "applied\nleft\nold\n")
        self.assertEqual((sorted(os.listdir()), Path("old").read_text()), (["applied", "old"], "old\n"))
        self.assertEqual((self.sandboxes(), self.ask("changes", "list")["pending"]), ({}, []))

    def test_what_apply_leaves_out_is_raised(self):
        with Sandbox() as box:
            box.exec("echo mine >both; touch .envrc plain")
            Path("both").write_text("theirs\n")
            with self.assertRaises(sandboxd.NotApplied) as caught:
                box.apply()
            self.assertEqual([change.path for change in caught.exception.pending], [".envrc", "both"])
            self.assertEqual((sorted(os.listdir()), Path("both").read_text()), (["both", "plain"], "theirs\n"))
            self.assertEqual(box.apply(include_flagged=True, overwrite=True), 2)

    def test_a_sandbox_is_kept_when_what_apply_raised_leaves_its_block(self):
        with self.assertRaises(sandboxd.NotApplied) as caught:
            with Sandbox() as parent, parent.fork() as box:
                box.write_file(".envrc", "work")
                box.apply()
        self.assertIn(f"sandboxctl changes review {box.name}", str(caught.exception))
        self.assertEqual((list(self.sandboxes()), self.pending(box.name)), ([box.name], [".envrc"]))

    def test_a_sandbox_that_existed_keeps_its_work(self):
        with Sandbox(name="work", keep=True) as box:
            box.write_file("first", "")
        self.assertEqual(self.sandboxes()["work"]["state"], "stopped")
        with Sandbox(name="work") as box:
            box.write_file("second", "")
        with Sandbox("dev", name="work", settings={"resources.openFiles": 99}) as box:
            self.assertEqual(box.exec("ulimit -n").stdout, "99\n")
        with self.assertRaisesRegex(sandboxd.CallFailed, "is for .*project"):
            Sandbox(name="work", cwd=self.root)
        self.assertEqual(self.pending("work"), ["first", "second"])

    def test_a_forked_process_that_leaves_the_block_discards_nothing(self):
        with Sandbox() as box:
            box.write_file("work", "")
            if (child := os.fork()) == 0:
                try:
                    box.close()
                finally:
                    os._exit(0)
            os.waitpid(child, 0)
            self.assertEqual(box.exec("ls").stdout, "work\n")

    def test_a_fork_is_independent(self):
        with Sandbox() as box:
            box.write_file("shared", "")
            with box.fork() as other:
                other.write_file("own", "")
                self.assertEqual((box.exec("ls").stdout, other.exec("ls").stdout), ("shared\n", "own\nshared\n"))
            self.assertRaisesRegex(sandboxd.CallFailed, "already", box.fork, box.name)
            self.assertEqual(list(self.sandboxes()), [box.name])


class Daemon(User):
    def test_it_is_found_without_a_runtime_directory_and_started_again(self):
        with Sandbox() as box:
            box.write_file("file", "kept")
            runtime = os.environ.pop("XDG_RUNTIME_DIR")
            with Sandbox(name=box.name) as same:
                self.assertEqual(same.read_file("file"), "kept")
            os.environ["XDG_RUNTIME_DIR"] = runtime
            self.stop_daemon()
            self.assertEqual(box.read_file("file"), "kept")

    def test_one_that_is_absent_or_another_program_is_named(self):
        path = str(self.root / "socket")
        self.assertRaisesRegex(sandboxd.DaemonUnavailable, "no daemon listens at", Sandbox, socket=path)

        def answer():
            with listener.accept()[0] as peer, peer.makefile("rb") as lines:
                lines.readline()
                peer.sendall(b"hello\n")

        with socket.create_server(path, family=socket.AF_UNIX) as listener:
            threading.Thread(target=answer).start()
            self.assertRaisesRegex(sandboxd.DaemonUnavailable, "is not sandboxd", Sandbox, socket=path)
        os.environ["PATH"] = str(self.root)
        self.assertRaisesRegex(sandboxd.DaemonUnavailable, "sandboxctl is not on PATH", Sandbox)


class Asyncio(User):
    def test_a_cancelled_task_ends_its_command_and_its_sandbox(self):
        async def work(started):
            async with AsyncSandbox() as box:
                async with box.stream("echo on; sleep 600") as output:
                    async for _ in output:
                        started.set()

        async def main():
            async with AsyncSandbox() as box:
                sleeper = asyncio.create_task(box.exec("touch begun; sleep 600"))
                while not await box.list_files():
                    pass
                sleeper.cancel()
                await asyncio.wait([sleeper])
                self.assertEqual(await box.apply(), 1)
            task = asyncio.create_task(work(started := asyncio.Event()))
            await started.wait()
            task.cancel()
            await asyncio.wait([task])

        asyncio.run(main())
        self.assertEqual(self.sandboxes(), {})

    def test_closing_a_stream_wakes_the_task_that_reads_it(self):
        async def main():
            async with AsyncSandbox() as box:
                output = box.stream("echo on; sleep 600")
                await anext(output)
                reader = asyncio.ensure_future(anext(output, "ended"))
                await box.list_files()
                await output.close()
                self.assertEqual(await asyncio.wait_for(reader, PATIENCE), "ended")

        asyncio.run(main())

    def test_cancelling_at_any_moment_of_opening_leaves_no_sandbox(self):
        async def work():
            async with AsyncSandbox():
                await asyncio.Event().wait()

        async def main():
            for delay in (0, 0.001, 0.003, 0.01, 0.03, 0.1):
                task = asyncio.create_task(work())
                await asyncio.sleep(delay)
                task.cancel()
                await asyncio.wait([task])

        self.sandboxes()
        asyncio.run(main())
        eventually(lambda: not self.sandboxes(), "no sandbox is left")


class Manual(User):
    def test_its_examples_print_what_it_says(self):
        self.commit()
        page = (SOURCE / "docs/python.md").read_text()
        examples = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", page, re.DOTALL)
        self.assertEqual(len(examples), page.count("```python"))
        for code, output in examples:
            with self.subTest(code):
                environment = {**os.environ, "PYTHONPATH": str(SOURCE / "client/python")}
                self.assertEqual(self.host("python3", "-BW", "error", "-c", code, env=environment), output)

    def test_it_names_all_that_is_public(self):
        page = (SOURCE / "docs/python.md").read_text()
        methods = {name for name in dir(AsyncSandbox) if not name.startswith("_")}
        self.assertLessEqual(methods, set(dir(Sandbox)))
        self.assertEqual([name for name in [*sandboxd.__all__, *methods] if f"`{name}" not in page], [])
