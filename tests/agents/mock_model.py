"""A model on loopback that speaks Anthropic's Messages, OpenAI's Responses and Gemini's API, and follows a script.

Once a prompt holds TASK, it has the agent write NOTE with its own editing tool, and then run SHELL. A prompt that
holds STALL gets no answer. It is also the server that Codex logs in at.
"""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TASK = "do-the-task"
STALL = "stall-now"
ANSWER = "mock-says-done"
NOTE = "written by the agent\n"
# It prints each key that a process inside has, so the mock gets to see them.
SHELL = ("grep -aho '[A-Z_]*\\(KEY\\|TOKEN\\)=[a-z0-9-]*' /proc/[0-9]*/environ | sort -u; "
         "git add note.txt && git commit -qm 'Add a note' && printf 'committed-%s' 42")


def next_call(tools, results, note):
    """The tool to call and its arguments, among those that the agent offers."""
    patch = f"*** Begin Patch\n*** Add File: note.txt\n+{NOTE}*** End Patch\n"
    edits = {"Write": {"file_path": note, "content": NOTE},
             "write_file": {"file_path": note, "content": NOTE},
             "write": {"filePath": note, "content": NOTE},
             "exec": f"text(await tools.apply_patch({json.dumps(patch)}))"}
    shells = {"Bash": {"command": SHELL},
              "run_shell_command": {"command": SHELL},
              "bash": {"command": SHELL, "description": "Commit"},
              "exec": f"text(await tools.exec_command({json.dumps({'cmd': SHELL})}))"}
    step = [edits, shells, {}][min(results, 2)]
    return next(((name, step[name]) for name in step if name in tools), None)


def messages(request, choose):
    blocks = [block for message in request["messages"] if isinstance(message["content"], list)
              for block in message["content"]]
    call = choose([tool.get("name") for tool in request.get("tools", [])],
                  sum(block["type"] == "tool_result" for block in blocks))
    usage = {"input_tokens": 1, "output_tokens": 1}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{len(blocks)}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    return [{"type": "message_start", "message": {"id": f"msg_{len(blocks)}", "type": "message", "role": "assistant",
                                                  "model": request["model"], "content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
            {"type": "message_stop"}]


def responses(request, choose):
    items = request["input"]
    groups = [group for item in items for group in item.get("tools", [])]
    call = choose([tool["name"] for group in groups for tool in group.get("tools", [])],
                  sum(item.get("type", "").endswith("call_output") for item in items))
    item = {"id": f"item_{len(items)}", "status": "completed"}
    if not call:
        item.update(type="message", role="assistant", content=[{"type": "output_text", "text": ANSWER}])
    else:
        item.update(type="custom_tool_call", call_id=f"call_{len(items)}", name=call[0], input=call[1])
    response = {"id": f"resp_{len(items)}", "created_at": 1, "model": request["model"],
                "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}}
    text = [] if call else [{"type": "response.output_text.delta", "item_id": item["id"], "delta": ANSWER}]
    return [{"type": "response.created", "response": response},
            {"type": "response.output_item.added", "output_index": 0, "item": {**item, "content": []}},
            *text,
            {"type": "response.output_item.done", "output_index": 0, "item": item},
            {"type": "response.completed", "response": response}]


def generate_content(request, choose):
    call = choose([tool["name"] for group in request.get("tools", []) for tool in group["functionDeclarations"]],
                  sum("functionResponse" in part for content in request["contents"] for part in content["parts"]))
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": ANSWER}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
             "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}}]


def tokens():
    claims = {"email": "user@example.com", "exp": 4102444800,
              "https://api.openai.com/auth": {"chatgpt_account_id": "account", "chatgpt_plan_type": "plus"}}
    token = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.c2ln"
    return {"id_token": token, "access_token": token, "refresh_token": "refresh"}


class Handler(BaseHTTPRequestHandler):
    def reply(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self):
        self.reply(404, "application/json", "{}")

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        path = self.path.split("?")[0]
        if path == "/oauth/token":
            return self.reply(200, "application/json", json.dumps(tokens()))
        speak = (messages if path.endswith("/v1/messages") else responses if path.endswith("/v1/responses")
                 else generate_content if path.endswith(":streamGenerateContent") else None)
        if not speak:
            return self.do_GET()
        self.server.requests.append((str(self.headers), body))
        if STALL in body and not self.server.resumed.is_set():
            return self.server.resumed.wait()
        events = speak(json.loads(body),
                       lambda tools, results: next_call(tools, results, self.server.note) if TASK in body else None)
        self.reply(200, "text/event-stream", "".join(
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in events))

    def log_message(self, *_):
        pass


class MockModel(ThreadingHTTPServer):
    def __init__(self, note):
        super().__init__(("127.0.0.1", 0), Handler)
        self.note = str(note)
        self.requests = []
        self.resumed = threading.Event()
        self.address = f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.resumed.set()
        self.shutdown()
        self.server_close()
