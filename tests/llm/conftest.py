"""A loopback server that speaks three wire formats from a script. It tests plumbing, not skill."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

KEY = "sk-made-up-for-this-test"


def anthropic(text, calls, tokens):
    content = [{"type": "text", "text": text}] * bool(text)
    content += [{"type": "tool_use", "id": i, "name": n, "input": a} for i, n, a in calls]
    usage = {"input_tokens": tokens - 600, "cache_read_input_tokens": 600, "output_tokens": 50}
    stop = "tool_use" if calls else "end_turn"
    return {
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": stop,
        "usage": usage,
    }


def responses(text, calls, tokens):
    words = [{"type": "output_text", "text": text, "annotations": []}]
    output = [{"type": "message", "id": "m", "role": "assistant", "content": words}] * bool(text)
    output += [
        {"type": "function_call", "id": f"fc_{i}", "call_id": i, "name": n, "arguments": dumped(a)}
        for i, n, a in calls
    ]
    usage = {"input_tokens": tokens, "output_tokens": 50, "total_tokens": tokens + 50}
    usage |= {
        "input_tokens_details": {"cached_tokens": 600},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    return {
        "object": "response",
        "created_at": 1.8e9,
        "status": "completed",
        "output": output,
        "usage": usage,
    }


def chat(text, calls, tokens):
    made = [
        {"id": i, "type": "function", "function": {"name": n, "arguments": dumped(a)}}
        for i, n, a in calls
    ]
    message = {"role": "assistant", "content": text, "tool_calls": made or None}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": tokens, "completion_tokens": 50, "total_tokens": tokens + 50}
    usage["prompt_tokens_details"] = {"cached_tokens": 600}
    return {
        "object": "chat.completion",
        "created": 1_800_000_000,
        "choices": [choice],
        "usage": usage,
    }


def dumped(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


class Handler(BaseHTTPRequestHandler):
    """A turn is text, (tool, arguments), (status, message), seconds to hang, or makes one."""

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        server.requests.append(request)
        server.headers.append(str(self.headers))
        turn = server.script.pop(0) if server.script else "I have nothing more to say."
        turn = turn(request) if callable(turn) else turn
        if isinstance(turn, float):
            return time.sleep(turn)
        if isinstance(turn[0], int):
            error = {"type": "invalid_request_error", "message": turn[1]}
            return self.answer(turn[0], {"type": "error", "error": error})
        name = f"call_{len(server.requests)}"
        text, calls = (turn, []) if isinstance(turn, str) else ("", [(name, *turn)])
        shape = anthropic if "messages" in self.path else chat if "chat" in self.path else responses
        body = shape(text, calls, server.tokens(request))
        if len(server.requests) in server.cut_off:
            body |= {"stop_reason": "max_tokens", "status": "incomplete"}
            body["incomplete_details"] = {"reason": "max_output_tokens"}
            body.get("choices", [{}])[0]["finish_reason"] = "length"
        self.answer(200, {"id": name, "model": request["model"], **body})

    def answer(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def provider(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.script, server.requests, server.headers, server.key = [], [], [], KEY
    server.tokens, server.cut_off = lambda request: 1000, ()
    address = f"http://127.0.0.1:{server.server_port}"
    server.models = {
        "anthropic": "anthropic:claude-sonnet-5-5",
        "openai": "openai:gpt-6.1-sol",
        "local": f"{address}/v1:small:7b",
    }
    for name, path in (("ANTHROPIC", ""), ("OPENAI", "/v1")):
        monkeypatch.setenv(f"{name}_BASE_URL", address + path)
        monkeypatch.setenv(f"{name}_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def solutions():
    """For each level of the pusher, calls that solve it."""
    from unmodeled._worlds.registry import blueprint

    tasks = blueprint("pusher").tasks(0)
    return ["; ".join(f"apply{call.arguments}" for call in task.solution) for task in tasks]
