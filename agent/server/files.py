"""Handing over the files that a run made. A link holds a secret that only the run's own reply carries."""

import secrets
from pathlib import Path
from urllib.parse import quote

from fastapi.responses import FileResponse
from starlette.exceptions import HTTPException

from agent.events import Result

ROUTE = "/v1/files/{secret}/{name}"
PICTURES = {".png": "image/png", ".jpg": "image/jpeg", ".gif": "image/gif", ".webp": "image/webp"}
# A model or a page chose the content, so a browser must never run it as a page of this server.
AS_A_DOWNLOAD = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "Cache-Control": "no-store",
}


class Downloads:
    """The links last as long as the server."""

    def __init__(self) -> None:
        self._files: dict[str, Path] = {}

    def links(self, base_url: str, result: Result) -> list[dict[str, str]]:
        links = []
        for file in map(Path, result.files):
            self._files[secret := secrets.token_hex(16)] = file
            route = ROUTE.format(secret=secret, name=quote(file.name, safe=""))
            links.append({"name": file.name, "url": base_url.rstrip("/") + route})
        return links

    def response(self, secret: str, name: str) -> FileResponse:
        file = self._files.get(secret)
        if not (file and file.name == name and is_there(file)):
            raise HTTPException(404, "There is no such file")
        return as_a_download(file)


def is_there(file: Path) -> bool:
    return file.is_file() and not file.is_symlink()


def as_a_download(file: Path) -> FileResponse:
    media_type = PICTURES.get(file.suffix.lower(), "application/octet-stream")
    return FileResponse(file, headers=AS_A_DOWNLOAD, media_type=media_type, filename=file.name)
