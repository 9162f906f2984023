"""Loopback stand-ins for a Chat Completions server and for SerpAPI. The tests use them too."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

from agent.text.ranking import bm25

Json = dict[str, Any]


@dataclass(frozen=True)
class Response:
    body: Json | str | bytes
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request: Any, client_address: Any) -> None:
        pass  # clients hang up on purpose


@contextmanager
def serve(respond: Callable[[str, Json], Response], port: int = 0) -> Iterator[str]:
    """`respond` is given the path, and the JSON body or the query. Yields the server's URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            self._reply(dict(parse_qsl(urlsplit(self.path).query)))

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self._reply({**body, "authorization": self.headers["Authorization"], "sent_as": self._envelope()})

        def _envelope(self) -> Json:
            return {"path": self.path, **{name.lower(): value for name, value in self.headers.items()}}

        def _reply(self, request: Json) -> None:
            response = respond(urlsplit(self.path).path, request)
            is_stream = isinstance(response.body, str)
            data = response.body if isinstance(response.body, bytes) else b""
            data = data or (str(response.body) if is_stream else json.dumps(response.body)).encode()
            kind = "text/event-stream" if is_stream else "application/json"
            self.send_response(response.status)
            for name, value in {
                "Content-Type": kind,
                "Content-Length": len(data),
                **response.headers,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with _Server(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def completion(
    request: Json, text: str = "", calls: Sequence[tuple[str, Json | str]] = (), finish: str | None = ""
) -> Response:
    """A reply, streamed if the request asks for that. With `finish=None` the stream just ends."""
    functions = [{"name": n, "arguments": a if isinstance(a, str) else json.dumps(a)} for n, a in calls]
    tool_calls = [
        {"index": n, "id": f"call_{uuid4().hex[:8]}", "type": "function", "function": function}
        for n, function in enumerate(functions)
    ]
    message = {"role": "assistant", "content": text, **({"tool_calls": tool_calls} if calls else {})}
    reason = finish if finish != "" else "tool_calls" if calls else "stop"
    read = max(1, len(json.dumps(request["messages"])) // 4)
    usage = {"prompt_tokens": read, "completion_tokens": 10, "total_tokens": read + 10}
    head = {"id": f"chatcmpl-{uuid4().hex[:8]}", "created": 0, "model": request["model"]}
    if not request.get("stream"):
        choices = [{"index": 0, "message": message, "finish_reason": reason}]
        return Response({**head, "object": "chat.completion", "choices": choices, "usage": usage})
    middle = len(text) // 2
    deltas = [{"role": "assistant", "content": text[:middle]}, {**message, "content": text[middle:]}]
    chunks: list[Json] = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    if reason:
        chunks += [{"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}]
    lines = [json.dumps({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks]
    return Response("".join(f"data: {line}\n\n" for line in [*lines, *["[DONE]"] * bool(reason)]))


def search_engine(pages: Sequence[Mapping[str, str]], most: int = 3) -> Callable[[str, Json], Response]:
    """Answers as SerpAPI does, with the pages that match best."""
    texts = [f"{page['title']} {page['snippet']}" for page in pages]

    def respond(path: str, request: Json) -> Response:
        scores = bm25(request.get("q", ""), texts)
        best = [pages[n] for n in sorted(range(len(pages)), key=lambda n: -scores[n])[:most] if scores[n]]
        return Response({"organic_results": best} if best else {"error": "No results for this query."})

    return respond
