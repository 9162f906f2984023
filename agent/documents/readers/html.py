"""HTML: a whole file as Markdown, or the main text of a web page."""

from collections.abc import Iterator

from agent.documents.decoding import decoded
from agent.documents.document import Block
from agent.documents.outline import blocks_in
from agent.documents.readers.package import with_markitdown


def read(data: bytes, encoding: str) -> Iterator[Block]:
    return blocks_in(_text(data, encoding))


def _text(data: bytes, encoding: str) -> str:
    return with_markitdown("HtmlConverter", decoded(data, encoding).encode())


def main_text(data: bytes, encoding: str) -> str:
    import trafilatura

    source = data.decode(encoding, "replace")
    if source.count("\ufffd") > len(source) / 50:
        decoded(data, encoding)  # it says which encoding it isn't
    page = trafilatura.load_html(source if "<html" in source.lower() else f"<html><body>{source}</body></html>")
    if page is None:
        return ""
    for element in page.xpath("//sup|//del|//s|//rt|//rp"):
        written = _as_plain_text(element.tag, element.text_content())
        element.clear(keep_tail=True)
        element.text = written
        element.drop_tag()
    for element in page.xpath("//ruby"):
        element.drop_tag()
    title = " ".join((page.findtext(".//title") or "").split())
    body = trafilatura.extract(page, include_comments=False, favor_recall=True) or trafilatura.html2txt(page)
    return f"{title}\n{body}" if body and title and not body.startswith(title) else str(body)


def _as_plain_text(tag: str, content: str) -> str:
    """With no mark, 10³ would be 103, and a struck price a live one. Furigana and footnote marks are dropped."""
    if tag == "sup" and content.strip("-−").isalnum():
        return f"^{content}"
    return f"~~{content}~~" if tag in ("del", "s") else ""
