"""Handing a run's files to whoever asked for it."""

import asyncio
import base64
import os

import httpx2
import pytest
from fastmcp import Client
from fastmcp.client.transports import StdioTransport

from agent.server.gate import Access
from agent.server.mcp import _handed_over
from benchmarks.processes import AGENT
from tests.support import call, write

NAME, PAGE = "報告 [1].html", "<script>alert(1)</script>"
TOKEN = {"Authorization": "Bearer token"}


@pytest.fixture
def asked(server, model):
    def reply(**options):
        model.says(call("write_file", name=NAME, text=PAGE), "Done.")
        client = server(Access("127.0.0.1", "token"), add_tool=["write_file"])
        return client.chat.completions.create(model="agent", messages=[{"role": "user", "content": "Go"}], **options)

    return reply


def test_a_file_is_a_download_for_whoever_has_the_token_and_the_link(asked, home, tmp_path):
    reply = asked(extra_body={"out": str(tmp_path / "chosen")})
    [file] = reply.agent["files"]
    got = httpx2.get(file["url"], headers=TOKEN)
    assert got.text == PAGE
    assert got.headers["content-type"] == "application/octet-stream"
    assert got.headers["content-disposition"].startswith("attachment")
    assert f"[報告 \\[1\\].html]({file['url']})" in reply.choices[0].message.content
    assert home.name not in str(reply.agent)
    assert not (tmp_path / "chosen").exists()
    assert httpx2.get(file["url"]).status_code == 401
    start, _, name = file["url"].rsplit("/", 2)
    assert httpx2.get(f"{start}/{reply.agent['run']}/{name}", headers=TOKEN).status_code == 404


def test_a_stream_has_the_link_too(asked):
    chunks = list(asked(stream=True))
    assert chunks[-1].agent["files"][0]["url"] in "".join(chunk.choices[0].delta.content or "" for chunk in chunks)


def test_an_mcp_result_holds_the_files_that_fit_and_links_to_the_rest():
    small, large = _handed_over([str(write("a.csv", "a\n")), str(write("b.csv", "b" * 2**23))])
    assert base64.b64decode(small.resource.blob) == b"a\n"
    assert large.type == "resource_link"


def test_an_mcp_client_gets_the_file(model):
    async def asked():
        program, *arguments = [*AGENT, "mcp", "-t", "write_file"]
        async with Client(StdioTransport(program, arguments, dict(os.environ), keep_alive=False)) as client:
            return await client.call_tool_mcp("ask", {"question": "Go"})

    model.says(call("write_file", name=NAME, text=PAGE), "Done.")
    assert base64.b64decode(asyncio.run(asked()).content[1].resource.blob).decode() == PAGE
