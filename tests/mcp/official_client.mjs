// Run by official-client. The server gets only the environment that each library gives one by default.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import { setTimeout as sleep } from "node:timers/promises";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OlderClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OlderTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const sandboxctl = process.argv[2];
const root = fs.mkdtempSync(`${os.tmpdir()}/mcp.`);
process.env = { PATH: process.env.PATH, HOME: `${root}/home`, XDG_RUNTIME_DIR: `${root}/run` };
fs.mkdirSync(process.env.XDG_RUNTIME_DIR, { mode: 0o700 });
fs.mkdirSync(process.env.HOME);

const ask = (...words) => JSON.parse(execFileSync(sandboxctl, ["--json", ...words], { env: process.env }));
const versionOf = (name) =>
    JSON.parse(fs.readFileSync(new URL(`node_modules/@modelcontextprotocol/${name}/package.json`, import.meta.url)))
        .version;

async function eventually(condition) {
    for (const deadline = Date.now() + 60_000; !condition(); await sleep(50)) {
        assert(Date.now() < deadline, `never happened: ${condition}`);
    }
}

async function useEveryTool(client, transportType, callWith) {
    const project = fs.mkdtempSync(`${process.env.HOME}/project.`);
    const sandbox = () => ask("list").sandboxes.find((entry) => entry.directory === project);
    const faults = [];
    client.onerror = (fault) => faults.push(fault);
    const transport = new transportType({ command: sandboxctl, args: ["mcp", "--project", project], stderr: "ignore" });
    await client.connect(transport);
    assert.doesNotMatch(fs.readFileSync(`/proc/${transport.pid}/environ`, "utf8"), /XDG_RUNTIME_DIR/);
    assert.match(client.getInstructions(), /changes review/);

    const call = async (name, input, options) => {
        const result = await callWith({ name, arguments: input }, options);
        return (result.isError ? "ERROR " : "") + result.content[0].text;
    };
    const { tools } = await client.listTools();
    assert.deepEqual(tools.map((tool) => tool.name), ["exec", "read_file", "write_file", "list_files", "diff"]);
    assert.match(await call("write_file", { path: "t.py", content: "print(6 * 7)\n" }), /^wrote 13 bytes/);
    assert.equal(await call("read_file", { path: "t.py" }), "print(6 * 7)\n");
    assert.equal(await call("exec", { command: "python3 t.py" }), "exit code 0\n--- stdout\n42\n");
    assert.equal(await call("list_files", {}), "t.py (13 bytes)\n");
    assert.match(await call("diff", {}), /\+print\(6 \* 7\)/);
    assert.match(await call("write_file", { path: "/usr/t", content: "" }), /^ERROR .*tell the user/);
    await assert.rejects(call("apply", {}), /no tool "apply"/);
    assert.deepEqual(faults, []);

    const abort = new AbortController();
    const onprogress = ({ message }) => message === "working" && abort.abort();
    await assert.rejects(call("exec", { command: "echo working; sleep 600" }, { signal: abort.signal, onprogress }));
    assert(abort.signal.aborted);
    await eventually(() => sandbox().commands === 0);

    const revision = client.getNegotiatedProtocolVersion?.();
    await client.close();
    await eventually(() => sandbox().state === "stopped");
    assert.deepEqual(ask("changes", "diff", sandbox().name).changes.map((change) => change.path), ["t.py"]);
    assert.deepEqual(fs.readdirSync(project), []);
    return revision;
}

const identity = { name: "official-client", version: "1" };
const daemon = ask("status").daemon.pid;
try {
    for (const mode of [{ pin: "2026-07-28" }, "auto", "legacy"]) {
        const client = new Client(identity, { versionNegotiation: { mode } });
        const revision = await useEveryTool(client, StdioClientTransport, (...words) => client.callTool(...words));
        console.log(`ok: @modelcontextprotocol/client ${versionOf("client")}, ${JSON.stringify(mode)}: ${revision}`);
    }
    const older = new OlderClient(identity);
    await useEveryTool(older, OlderTransport, (params, options) => older.callTool(params, undefined, options));
    console.log(`ok: @modelcontextprotocol/sdk ${versionOf("sdk")}`);
} finally {
    process.kill(daemon);
    await eventually(() => !fs.existsSync(`${process.env.XDG_RUNTIME_DIR}/sandboxd/control.sock`));
    execFileSync("chmod", ["-R", "u+rwX", root]);
    fs.rmSync(root, { recursive: true, maxRetries: 10 });
}
