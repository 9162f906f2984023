"""What comes with a question. It is kept whole beside the question's text, and written out when that is sent."""

import base64
import zlib
from bisect import bisect
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, NotRequired, TypedDict

from langchain_core.messages import AIMessage, BaseMessage

from agent.config.prompts import Prompts
from agent.config.settings import AttachedTable
from agent.messages.transcript import ATTACHED, QUESTION

_PAGE_BREAK = "\f"
_MOST_CHARACTERS_A_TOKEN = 8
_WHOLE_TABLE_TOKENS, _TABLE_START_TOKENS = 10_000, 500


class OnDisk(TypedDict):
    path: str
    digest: str


class Attachment(TypedDict):
    name: str
    text: NotRequired[str]
    shown: NotRequired[int]  # how many characters of the text go into the prompt
    image: NotRequired[str]  # a data URL
    remarks: NotRequired[list[str]]  # what was left out or is uncertain
    table: NotRequired[str]  # the suffix of its format, if it can be queried
    packed: NotRequired[str]  # the table's file, unless the text is that
    earlier: NotRequired[str]  # the new name of the attachment that had this one's
    on_disk: NotRequired[OnDisk]  # where a PDF was read from. It isn't stored, since a message can be exported.


def attached_to(message: BaseMessage) -> list[Attachment]:
    files = message.additional_kwargs.get(ATTACHED)
    return [file for file in files if isinstance(file, dict) and "name" in file] if isinstance(files, list) else []  # type: ignore[misc]


def images_of(message: BaseMessage) -> list[Attachment]:
    return [file for file in attached_to(message) if "image" in file]


def files_in(messages: Sequence[BaseMessage]) -> dict[str, Attachment]:
    """All but images, by the names that they have now."""
    files: dict[str, Attachment] = {}
    for file in (file for message in messages for file in attached_to(message) if "text" in file):
        if "earlier" in file and file["name"] in files:
            files[file["earlier"]] = files[file["name"]]
        files[file["name"]] = file
    return files


def tables_among(files: dict[str, Attachment]) -> tuple[AttachedTable, ...]:
    return tuple(AttachedTable(name, file["table"], _content(file)) for name, file in files.items() if "table" in file)


def with_table(file: Attachment, table: AttachedTable) -> Attachment:
    """The file is stored with its conversation, so that a later turn sees what was attached, and nobody else does."""
    file = file.copy()
    file["table"] = table.suffix
    if table.content != file["text"].encode():
        file["packed"] = base64.b64encode(zlib.compress(table.content, 1)).decode()
    return file


def _content(file: Attachment) -> bytes:
    return zlib.decompress(base64.b64decode(file["packed"])) if "packed" in file else file["text"].encode()


def named_apart(files: Sequence[Attachment], earlier: dict[str, Attachment]) -> list[Attachment]:
    """Tools find an attachment by its name. It passes to a later version, and namesakes in one turn are numbered."""
    own: dict[str, Attachment] = {}
    taken, named = {*earlier, *(file["name"] for file in files)}, [file.copy() for file in files]

    def free_name(name: str, first: int) -> str:
        taken.add(free := next(each for number in count(first) if (each := f"({number}) {name}") not in taken))
        return free

    for file in (file for file in named if "text" in file):
        name = file["name"]
        file.pop("earlier", None)
        if _differ(own.setdefault(name, file), file):
            file["name"] = free_name(name, 2)
        elif own[name] is file and _differ(earlier.get(name, file), file):
            file["earlier"] = free_name(name, 1)
    return named


def _differ(one: Attachment, other: Attachment) -> bool:
    return (one["text"], one.get("packed")) != (other["text"], other.get("packed"))


def is_partly_shown(file: Attachment) -> bool:
    return file.get("shown", 0) < len(file.get("text", ""))


def fitting_length(text: str, tokens: int, count_tokens: Callable[[str], int]) -> int:
    """How much of the text's start fits, ending with a whole line if one ends near."""
    longest = min(len(text), tokens * _MOST_CHARACTERS_A_TOKEN)
    if longest == len(text) and count_tokens(text) <= tokens:
        return longest
    lengths = range(0, longest, longest // 64 + 1) or [0]
    length = lengths[bisect(lengths, tokens, lo=1, key=lambda n: count_tokens(text[:n])) - 1]
    return text.rfind("\n", length // 2, length) + 1 or length


def with_room_shared(files: Sequence[Attachment], tokens: int, count_tokens: Callable[[str], int]) -> list[Attachment]:
    """Short ones stay whole, and the long ones share what is left. Of a long table, the start is enough."""
    fitted = [file.copy() for file in files]
    texts = sorted((file for file in fitted if "text" in file), key=lambda file: len(file["text"]))
    for done, file in enumerate(texts):
        text, share = file["text"], tokens // (len(texts) - done)
        if "table" in file and fitting_length(text, min(share, _WHOLE_TABLE_TOKENS), count_tokens) < len(text):
            share = min(share, _TABLE_START_TOKENS)
        file["shown"] = fitting_length(text, share, count_tokens)
        tokens -= count_tokens(file["text"][: file["shown"]])
    return fitted


def written_out(message: BaseMessage, prompts: Prompts, files: Sequence[Attachment] | None = None) -> BaseMessage:
    """Images stay beside the text until `send_with_images` adds them."""
    if not (files := attached_to(message) if files is None else files):
        return message
    texts = [_written(file, prompts) for file in files if "text" in file]
    without_contents = [{key: value for key, value in file.items() if key not in ("text", "packed")} for file in files]
    beside = {QUESTION: str(message.text), ATTACHED: without_contents}
    content = "\n\n".join([*texts, str(message.text)])
    return message.model_copy(update={"content": content, "additional_kwargs": message.additional_kwargs | beside})


def _written(file: Attachment, prompts: Prompts) -> str:
    text = file["text"]
    part = text[: file.get("shown")]
    return prompts.render(
        "files.attached",
        name=file["name"],
        text=part.replace(_PAGE_BREAK, "\n").rstrip(),
        left=len(text) - len(part),
        line=part.count("\n") + 1,
        remarks=file.get("remarks", []),
        is_table="table" in file,
        earlier=file.get("earlier"),
    )


def other_parts(message: BaseMessage) -> list[str]:
    """The kind of each part that isn't text, such as "audio". A model's own blocks are its reasoning and calls."""
    if isinstance(message.content, str) or isinstance(message, AIMessage):
        return []
    kinds = [str(part.get("type", "attachment")) for part in message.content if isinstance(part, dict)]
    return [kind.removesuffix("_url") for kind in kinds if kind != "text"]


def with_other_parts_noted(message: BaseMessage, prompts: Prompts) -> BaseMessage:
    if not (kinds := other_parts(message)):
        return message
    note = prompts.render("memory.attachments", kinds=kinds)
    return message.model_copy(update={"content": f"{message.text}\n{note}".strip()})


def with_images_attached(message: BaseMessage) -> BaseMessage:
    """For a program's message. An image that is only a link stays a part: some client libraries would download it."""
    if isinstance(message.content, str) or message.type != "human":
        return message
    urls = [data_url_in(part) for part in message.content]
    images = [Attachment(name="image", image=url) for url in urls if url]
    rest = [part for part, url in zip(message.content, urls, strict=True) if not url]
    return message.model_copy(update={"content": rest, "additional_kwargs": {ATTACHED: images}}) if images else message


def data_url_in(part: Any) -> str | None:
    if not (isinstance(part, dict) and part.get("type") in ("image", "image_url", "input_image")):
        return None
    url = part.get("image_url") or part.get("url")
    url = url.get("url") if isinstance(url, dict) else url
    if data := part.get("base64") or part.get("data"):
        url = f"data:{part.get('mime_type')};base64,{data}"
    return url if isinstance(url, str) and url.startswith("data:image/") else None
