"""Has 50 sandboxes each run a command that waits until all 50 are running."""

import asyncio

import sandboxd

COUNT = 50


async def work(number, running, everyone):
    async with sandboxd.AsyncSandbox() as box:
        await box.write_file("number", str(number))
        await box.exec(["mkfifo", "/tmp/go"], check=True)
        async with box.stream("echo ready; read _ </tmp/go; cat number") as output:
            await anext(output)
            running.add(box.name)
            if len(running) == COUNT:
                everyone.set()
            await everyone.wait()
            await box.exec("echo >/tmp/go", check=True)
            assert "".join([piece.text async for piece in output]) == str(number)
        assert [change.path for change in await box.changes()] == ["number"]


async def main():
    running, everyone = set(), asyncio.Event()
    await asyncio.gather(*(work(number, running, everyone) for number in range(COUNT)))
    print(len(running), "at once")


asyncio.run(main())
