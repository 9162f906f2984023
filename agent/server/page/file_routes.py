"""The routes of what opens beside the chat, and of files going in and out. `n` is a place in a run's list."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse
from pydantic import AfterValidator

from agent.config.checks import checked_encoding
from agent.reports.blocks import of_an_answer
from agent.reports.saving import report_content
from agent.server.app import body_of
from agent.server.files import AS_A_DOWNLOAD, as_a_download, is_there
from agent.server.page.chats import Chats
from agent.server.page.rendering import Refused, render, url
from agent.server.page.sources import kept_pdf, shown_attachment, shown_source
from agent.server.page.turns import result_of
from agent.server.page.uploads import Upload, dropped_upload, table_starts

Item = TypeVar("Item")
Page = Annotated[int | None, Query(ge=1, le=10**6)]
Encoding = Annotated[str | None, AfterValidator(checked_encoding)]


def file_routes(chats: Chats) -> APIRouter:
    routes = APIRouter()

    @routes.get("/source")
    def source(request: Request, run: str, n: int, page: Page = None) -> HTMLResponse:
        record = chats.own_run(run)
        cited = _at(n, result_of(chats.store, record).sources)
        shown, here = shown_source(chats, record, cited, page), url("/source", run=run, n=n)
        return HTMLResponse(render(request.headers, "source.html", source=cited, shown=shown, here=here, turned=page))

    @routes.post("/upload")
    async def upload(
        request: Request, c: str, name: str, assistant: str = "", encoding: Encoding = None
    ) -> HTMLResponse:
        data = await body_of(request)
        # Not on asyncio's own few threads, where a handful of scans would hold up every run's news.
        read = await run_in_threadpool(
            lambda: dropped_upload(data, name, chats.setups.runner_of(chats.own(c), assistant), encoding)
        )
        return HTMLResponse(render(request.headers, "uploads.html", uploads={chats.uploads.add(c, read): read}, c=c))

    @routes.post("/upload/remove")
    def remove_upload(c: str, key: str) -> None:
        chats.uploads.remove(chats.own(c), [key])

    @routes.get("/upload")
    def waiting(request: Request, c: str, key: str, page: Page = None) -> HTMLResponse:
        (read,) = chats.uploads.chosen(chats.own(c), [key])
        return _understood(request, read, page, url("/upload", c=c, key=key))

    @routes.get("/attachment")
    def sent(request: Request, run: str, n: int, page: Page = None) -> HTMLResponse:
        record = chats.own_run(run)
        file = _at(n, chats.attachments_of(record))
        tables = table_starts(file, chats.setups.settings_of(record.session)) if "table" in file else []
        read = Upload(file, kept_pdf(chats, record, file), tables)
        return _understood(request, read, page, url("/attachment", run=run, n=n))

    @routes.get("/made")
    def made(run: str, n: int) -> Response:
        if not is_there(file := Path(_at(n, result_of(chats.store, chats.own_run(run)).files))):
            raise Refused(404, "no_file")
        return as_a_download(file)

    @routes.get("/report")
    def report(run: str, suffix: Literal[".html", ".docx", ".md"]) -> Response:
        record = chats.own_run(run)
        content = report_content(suffix, of_an_answer(record.question, result_of(chats.store, record)))
        named = {"Content-Disposition": f'attachment; filename="answer-{record.id}{suffix}"'}
        return Response(content, headers=AS_A_DOWNLOAD | named, media_type="application/octet-stream")

    @routes.get("/facts")
    def facts(request: Request) -> HTMLResponse:
        return HTMLResponse(render(request.headers, "facts.html", facts=chats.facts.all()))

    @routes.post("/facts/remove")
    def remove_fact(request: Request, number: int) -> HTMLResponse:
        for fact in (each for each in chats.facts.all() if each.number == number):
            chats.facts.remove(fact)
        return facts(request)

    return routes


def _understood(request: Request, upload: Upload, page: int | None, here: str) -> HTMLResponse:
    shown = None if upload.tables else shown_attachment(upload.file, upload.pdf, page or 1)
    return HTMLResponse(render(request.headers, "attachment.html", upload=upload, shown=shown, here=here))


def _at(index: int, items: Sequence[Item]) -> Item:
    if not 0 <= index < len(items):
        raise Refused(404, "no_file")
    return items[index]
