"""A stand-in for OpenAI and Anthropic, on a loopback port.

The last message says what it does. `tools` asks for two tool calls in turn, `limit`
gets a 429 every other time, `break` ends a reply halfway, and `status N` is refused.
Anything else is answered by `answer`.
"""

import contextlib
import gzip
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = f"dummy-{uuid.uuid4().hex}"  # one that a tracked file holds is no secret


class Provider(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "ANTHROPIC_BASE_URL": self.url,
            "OPENAI_API_KEY": KEY,
            "ANTHROPIC_API_KEY": KEY,
        }
        self.requests = []  # each one's path, headers and body
        self.answer = lambda question: f"Echo: {question}"
        self.error = {"type": "refused", "message": "No."}
        self.is_limiting = False
        self.before_the_end = lambda: None  # of each stream


@contextlib.contextmanager
def serving():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, args=[0.02]).start()
        try:
            yield provider
        finally:
            provider.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.requests.append((self.path, self.headers, b""))
        if self.path.endswith("/moved"):
            self._send(307, {}, Location="/v1/models")
        else:
            self._send(200, {"data": [len(self.server.requests)]})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.path, self.headers, body))
        asked = json.loads(body)
        messages = asked.get("messages") or asked["input"]
        question = _text_of(messages if isinstance(messages, str) else messages[0])
        if question == "limit":
            self.server.is_limiting = not self.server.is_limiting
            if self.server.is_limiting:
                return self._refuse(429, **{"Retry-After": "0.01"})
        if question.startswith("status "):
            return self._refuse(int(question.split()[1]), **{"Retry-After": "7"})
        turn = len(messages) // 2
        tool = f"call_{turn}" if question == "tools" and turn < 2 else None
        form = _FORMS.get(self.path.rpartition("/")[2], _chat)
        tokens = len(json.dumps(messages)) // 4
        whole, events = form(asked, self.server.answer(question), tool, tokens)
        if asked.get("stream"):
            return self._stream(events, question)
        return self._send(200, whole)

    def _refuse(self, status, **headers):
        self._send(status, {"error": self.server.error}, **headers)

    def _send(self, status, reply, **headers):
        data = json.dumps(reply).encode()
        if "gzip" in self.headers.get("Accept-Encoding", ""):
            data, headers["Content-Encoding"] = gzip.compress(data), "gzip"
        self._begin(status, "application/json", {"Content-Length": len(data)} | headers)
        self.wfile.write(data)

    def _stream(self, events, question):
        self._begin(200, "text/event-stream", {"Transfer-Encoding": "chunked"})
        for event in events[:3]:
            self._send_event(event)
        self.server.before_the_end()
        if question == "break":
            self.close_connection = True
            return
        error = {"type": "error", "error": {"type": "overloaded_error", "message": "!"}}
        for event in [error] if question == "overload" else events[3:]:
            self._send_event(event)
        self.wfile.write(b"0\r\n\r\n")

    def _send_event(self, event):
        name = f"event: {event['type']}\n" if "type" in event else ""
        text = event if isinstance(event, str) else json.dumps(event)
        data = f"{name}data: {text}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def _begin(self, status, media_type, headers):
        self.send_response(status)
        for name, value in {"Content-Type": media_type, **headers}.items():
            self.send_header(name, str(value))
        self.send_header("Request-Id", "req_1")
        self.end_headers()


def _text_of(message):
    content = message if isinstance(message, str) else message["content"]
    return content if isinstance(content, str) else content[0]["text"]


def _thirds(text):
    third = len(text) // 3
    return [text[:third], text[third : 2 * third], text[2 * third :]]


def _chat(asked, text, tool, tokens):
    common = {"id": "chat_1", "created": 1, "model": asked["model"]}
    usage = {"prompt_tokens": tokens, "completion_tokens": 5}
    usage["total_tokens"] = tokens + 5
    message = {"role": "assistant", "content": text}
    deltas = [{"role": "assistant", "content": part} for part in _thirds(text)]
    if tool:
        function = {"name": "add", "arguments": '{"n": 1}'}
        call = {"id": tool, "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
        deltas = [{"role": "assistant", "tool_calls": [{"index": 0, **call}]}]
    end = {"index": 0, "finish_reason": "tool_calls" if tool else "stop"}
    choices = [[{"index": 0, "delta": delta}] for delta in deltas]
    chunk = {**common, "object": "chat.completion.chunk"}
    events = [{**chunk, "choices": each} for each in [*choices, [{**end, "delta": {}}]]]
    if asked.get("stream_options"):
        events.append({**chunk, "choices": [], "usage": usage})
    whole = {**common, "choices": [{**end, "message": message}], "usage": usage}
    return whole, [*events, "[DONE]"]


def _messages(asked, text, tool, tokens):
    block, empty = {"type": "text", "text": text}, {"text": ""}
    deltas = [{"type": "text_delta", "text": part} for part in _thirds(text)]
    if tool:
        block = {"type": "tool_use", "id": tool, "name": "add", "input": {"n": 1}}
        empty = {"input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": '{"n": 1}'}]
    end = {"stop_reason": "tool_use" if tool else "end_turn", "stop_sequence": None}
    start = {"id": "msg_1", "type": "message", "role": "assistant", "content": []}
    start["model"] = asked["model"]
    start["usage"] = {"input_tokens": tokens, "output_tokens": 1}
    usage = {"input_tokens": tokens, "output_tokens": 5}
    return {**start, **end, "content": [block], "usage": usage}, [
        {"type": "message_start", "message": start},
        {"type": "content_block_start", "index": 0, "content_block": block | empty},
        *({"type": "content_block_delta", "index": 0, "delta": d} for d in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": end, "usage": {"output_tokens": 5}},
        {"type": "message_stop"},
    ]


def _responses(asked, text, _tool, tokens):
    part = {"type": "output_text", "text": text, "annotations": []}
    item = {"type": "message", "id": "m", "role": "assistant", "content": [part]}
    whole = {"id": "r", "created_at": 1, "model": asked["model"], "output": [item]}
    whole |= {"error": None, "usage": {"input_tokens": tokens, "output_tokens": 5}}
    added = {"type": "response.output_item.added", "output_index": 0, "item": item}
    delta = {"type": "response.output_text.delta", "item_id": "m"}
    return whole, [
        added,
        *({**delta, "delta": each} for each in _thirds(text)),
        {**added, "type": "response.output_item.done"},
        {"type": "response.completed", "response": whole},
    ]


def _embeddings(asked, _text, _tool, tokens):
    data = [{"index": 0, "embedding": [0.5] * 500}]
    return {
        "model": asked["model"],
        "data": data,
        "usage": {"prompt_tokens": tokens},
    }, []


_FORMS = {"messages": _messages, "responses": _responses, "embeddings": _embeddings}
