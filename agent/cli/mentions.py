"""`@path` in a chat's line."""

import os
import re

from agent.documents.reading import is_url

_MENTION = re.compile(r'(?<![A-Za-z0-9_.@`])[@＠](?:"(?P<quoted>[^"\n]{1,1000})"|(?P<bare>[^\s@＠]{1,1000}))')


def mentioned_files(line: str) -> tuple[list[str], list[str]]:
    """Those that are there, and what looks like a file's name but isn't. `@someone` is neither."""
    found, missing = [], []
    for mention in _MENTION.finditer(line):
        written = mention["quoted"] or mention["bare"]
        if is_url(written):
            found.append(written if mention["quoted"] else re.split(r"[^!-~]", written)[0].rstrip(".,;:!?"))
        elif file := _longest_file(written):
            found.append(file)
        elif mention["quoted"] or re.search(r"[./]\w", written):
            missing.append(written)
    return list(dict.fromkeys(found)), missing


def _longest_file(written: str) -> str | None:
    """Japanese puts no space after a name, and any language may put a comma."""
    ends = [end for end in range(len(written), 0, -1) if not re.match(r"[./]?[A-Za-z0-9_]", written[end:])]
    return next((written[:end] for end in ends if os.path.isfile(os.path.expanduser(written[:end]))), None)  # noqa: PTH111, PTH113
