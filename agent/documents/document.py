"""What every format is read into: headings, paragraphs and tables, each with its place."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

PAGE_BREAK = "\f"
_FILES_NAMED = 2
Role = Literal["header", "footer", "footnote", "comment", "notes"]


@dataclass(frozen=True, slots=True)
class Place:
    """Each is counted from 1, and is 0 in a format that has none."""

    page: int = 0
    slide: int = 0
    sheet: str = ""
    row: int = 0
    line: int = 0  # of the document's text. Every block has one, which a reader needn't give.

    def __str__(self) -> str:
        if self.sheet:
            return f"sheet {self.sheet}, row {self.row}" if self.row else f"sheet {self.sheet}"
        if self.slide:
            return f"slide {self.slide}"
        return f"page {self.page}" if self.page else f"line {self.line}"

    @property
    def part(self) -> tuple[int, int, str]:
        """The same throughout a page, a slide or a sheet."""
        return self.page, self.slide, self.sheet

    @property
    def fragment(self) -> str:
        """For the end of a URL."""
        return f"page={self.page}" if self.page else f"L{self.line}"


@dataclass(frozen=True, slots=True)
class Heading:
    text: str
    level: int = 1
    place: Place = Place()


@dataclass(frozen=True, slots=True)
class Paragraph:
    text: str
    place: Place = Place()
    role: Role | None = None  # of text that stands beside the body


@dataclass(frozen=True, slots=True)
class Table:
    rows: Sequence[Sequence[str]]  # an empty cell is an empty text, so that the others stay under their headings
    place: Place = Place()  # of the first row
    header_rows: int = 1
    row_numbers: Sequence[int] = ()  # in a sheet, where empty rows are left out

    def place_of(self, row: int) -> Place:
        """`row` counts from 0, the header included. In the text, a rule lies under the header."""
        line = self.place.line + row + (0 < self.header_rows <= row)
        in_sheet = self.place.row + row if self.place.row else 0
        return replace(self.place, line=line, row=self.row_numbers[row] if self.row_numbers else in_sheet)


@dataclass(frozen=True, slots=True)
class Remark:
    """Something that was left out or is uncertain, which both the person and the model are told."""

    entry: str  # in prompts/, such as "pdf.scans". It is given the `details` of all the remarks that name it.
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Link:
    text: str
    url: str
    is_in_a_menu: bool = False


Block = Heading | Paragraph | Table


@dataclass(frozen=True)
class Document:
    text: str  # a text file as it is. Any other is written as Markdown, with a form feed between pages.
    blocks: Sequence[Block] = ()
    remarks: Sequence[Remark] = ()
    links: Sequence[Link] = ()  # of a fetched page


def document_of(parts: Iterable[Block | Remark], check_length: Callable[[int], None]) -> Document:
    """`check_length` is called as the text grows, so that it can stop a reader early."""
    pieces, blocks, remarks, length, line, page = [], [], [], 0, 1, 1
    for part in parts:
        if isinstance(part, Remark):
            remarks.append(part)
        elif written := "\n".join(_lines_of(part)).replace(PAGE_BREAK, " ").strip("\n"):
            pieces.append(PAGE_BREAK * (part.place.page - page) + written)
            blocks.append(replace(part, place=replace(part.place, line=line)))
            length, line, page = length + len(written), line + written.count("\n") + 2, max(page, part.place.page)
            check_length(length)
    return Document("\n\n".join(pieces), blocks, remarks)


def _lines_of(block: Block) -> Iterator[str]:
    if isinstance(block, Table):
        for number, row in enumerate(block.rows, 1):
            yield row_text(row)
            if number == block.header_rows:
                yield "|" + "---|" * len(row)
    elif block.text.strip():
        if isinstance(block, Heading):
            yield f"{'#' * min(block.level, 6)} {' '.join(block.text.split())}"
        else:
            yield f"[{block.role}] {block.text}" if block.role else block.text


def row_text(cells: Sequence[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def said_of_files(remarks: Mapping[str, Iterable[Remark]], prompt: Callable[..., str]) -> list[str]:
    """By file's name. Each kind is told of a few files, so that a common one doesn't crowd out the others."""
    kinds: dict[str, dict[str, list[Remark]]] = {}
    for name, its_own in remarks.items():
        for remark in its_own:
            kinds.setdefault(remark.entry, {}).setdefault(name, []).append(remark)
    lines = []
    for files in kinds.values():
        lines += [f"{name}: {said(files[name], prompt)[0]}" for name in list(files)[:_FILES_NAMED]]
        if others := list(files)[_FILES_NAMED:]:
            lines[-1] += f" {prompt('files.likewise', names=others)}"
    return lines


def said(remarks: Iterable[Remark], prompt: Callable[..., str]) -> list[str]:
    """A sentence for each kind of remark. `prompt` fills a template."""
    details: dict[str, dict[str, None]] = {}
    for remark in remarks:
        details.setdefault(remark.entry, {})[remark.detail] = None
    return [prompt(entry, details=list(found)) for entry, found in details.items()]
