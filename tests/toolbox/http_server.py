"""A stand-in for an MCP server at a URL, with sessions, and for the OAuth server that guards it."""

import base64
import hashlib
import json
import secrets
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

VERSION = "2025-11-25"


def saying(text):
    return {"content": [{"type": "text", "text": text}]}


class Depot:
    """Its tools are `crate(n)` and `shelf(n)`."""

    def __init__(self):
        self.url, self.annotations, self.instructions = None, None, None
        self.result = lambda n: saying("plums")  # with None it hangs up
        self.sessions, self.expired_status, self.calls = set(), 404, []
        self.before_a_call = lambda n: None
        self.guarded = lambda method: False
        self.clients, self.codes, self.access_tokens, self.refresh_tokens = {}, {}, [], []

    def mcp(self, asked, headers):
        def error(status, code, message):
            return status, {"jsonrpc": "2.0", "id": asked.get("id"), "error": {"code": code, "message": message}}, {}

        method, session, extra = asked["method"], headers["Mcp-Session-Id"], {}
        if self.guarded(method) and (headers["Authorization"] or "").removeprefix("Bearer ") not in self.access_tokens:
            return 401, None, {"WWW-Authenticate": f'Bearer resource_metadata="{self.url}/about"'}
        if method == "tools/call":
            self.before_a_call(asked["params"]["arguments"]["n"])
        if method == "initialize":
            extra["Mcp-Session-Id"] = secrets.token_hex(8)
            self.sessions.add(extra["Mcp-Session-Id"])
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "depot", "version": "1"}}
            result = {"protocolVersion": VERSION, **about}
            if self.instructions:
                result["instructions"] = self.instructions
        elif not session or headers["MCP-Protocol-Version"] != VERSION:
            return error(400, -32600, "Initialize first")
        elif session not in self.sessions:
            return error(self.expired_status, -32001, "No such session")
        elif "id" not in asked:
            return 202, None, {}
        elif method == "tools/list":
            tool = {"description": "Look.", "inputSchema": {"type": "object", "properties": {"n": {"type": "integer"}}}}
            if self.annotations is not None:
                tool["annotations"] = self.annotations
            result = {"tools": [{"name": name, **tool} for name in ("crate", "shelf")]}
        elif method == "tools/call":
            self.calls.append(n := asked["params"]["arguments"]["n"])
            if (result := self.result(n)) is None:
                raise ConnectionError
        elif method == "ping":
            result = {}
        else:
            return error(200, -32601, "No such method")
        return 200, {"jsonrpc": "2.0", "id": asked["id"], "result": result}, extra

    def page(self, path, query):
        if path == "/about":
            return 200, {"resource": f"{self.url}/mcp", "authorization_servers": [self.url]}, {}
        if path == "/.well-known/oauth-authorization-server":
            places = {"authorization": "authorize", "token": "token", "registration": "register"}
            endpoints = {f"{name}_endpoint": f"{self.url}/{place}" for name, place in places.items()}
            offers = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            return 200, {"issuer": self.url, **endpoints, **offers}, {}
        if path == "/authorize" and query["redirect_uri"] in self.clients[query["client_id"]]["redirect_uris"]:
            self.codes[code := secrets.token_hex(8)] = query
            answer = urlencode({"code": code, "state": query["state"]})
            return 302, None, {"Location": f"{query['redirect_uri']}?{answer}"}
        return 405 if path == "/mcp" else 404, None, {}

    def register(self, client):
        self.clients[name := secrets.token_hex(8)] = client
        return 201, {**client, "client_id": name, "token_endpoint_auth_method": "none"}, {}

    def token(self, form):
        if form["grant_type"] == "refresh_token":
            is_right = form["refresh_token"] in self.refresh_tokens[-1:]
        else:
            asked, digest = self.codes.pop(form["code"]), hashlib.sha256(form["code_verifier"].encode()).digest()
            is_right = base64.urlsafe_b64encode(digest).decode().rstrip("=") == asked["code_challenge"]
        if not is_right or form["resource"] != f"{self.url}/mcp":
            return 400, {"error": "invalid_grant"}, {}
        self.access_tokens.append(access := secrets.token_hex(12))
        self.refresh_tokens.append(refresh := secrets.token_hex(12))
        return 200, {"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": 3600}, {}


@contextmanager
def serving(depot):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            self.reply(*depot.page(url.path, dict(parse_qsl(url.query))))

        def do_DELETE(self):
            depot.sessions.discard(self.headers["Mcp-Session-Id"])
            self.reply(200, None, {})

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            if self.path == "/token":
                self.reply(*depot.token(dict(parse_qsl(body))))
            elif self.path == "/register":
                self.reply(*depot.register(json.loads(body)))
            else:
                self.reply(*depot.mcp(json.loads(body), self.headers))

        def reply(self, status, body, headers):
            data = json.dumps(body).encode() if body else b""
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *arguments: None  # both sides hang up on purpose
        depot.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield depot
        finally:
            server.shutdown()
