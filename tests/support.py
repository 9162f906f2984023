"""What the tests share, besides fixtures."""

import csv
import json
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.processes import AGENT
from benchmarks.standins import Response, completion

ROOT = Path(__file__).resolve().parent.parent
TODAY = "Monday, 2026-03-02"


def cases(name):
    lines = (ROOT / "tests" / "cases" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def call(tool, **arguments):
    return {"calls": [(tool, arguments)]}


def failure(status, message, headers=None, **fields):
    return Response({"error": {"message": message, **fields}}, status, headers or {})


def echo(request):
    return f"Re: {request['messages'][-1]['content']}"


class ScriptedModel:
    """Each reply is text, the options of `completion`, a Response, or a function of the request. The last repeats."""

    def __init__(self):
        self.requests, self.replies, self.url = [], ["Hello."], None
        self.listing = []

    def says(self, *replies):
        self.requests, self.replies = [], list(replies)

    def respond(self, path, request):
        if path.endswith("/models"):
            return Response({"data": self.listing})
        self.requests.append(request)
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Response):
            return reply
        return completion(request, reply) if isinstance(reply, str) else completion(request, **reply)

    def sent(self, number=-1):
        return json.dumps(self.requests[number]["messages"], ensure_ascii=False)


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def start(*arguments, **options):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*AGENT, *map(str, arguments)], encoding="utf-8", **streams | options)


def finish(process):
    try:
        out, err = process.communicate(timeout=180)
    finally:
        process.kill()
    return Done(process.returncode, out, err)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def write(name, text):
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def rows_of(name):
    return list(csv.DictReader(Path(name).read_text(encoding="utf-8-sig").splitlines()))


def tool_module(body, name="mine.py"):
    return write(name, f"import os, sys, time\nfrom agent import ToolError, context, tool\n\n{body}\n")


def as_saved_on_windows(text):
    return f"\ufeff\n{text}\n\n".replace("\n", "\r\n")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def description_of(tool, model):
    """As the model was first given it."""
    offered = [each["function"] for each in model.requests[0]["tools"]]
    return next(each["description"] for each in offered if each["name"] == tool)
