"""Finding the status, the message and the wait in whatever a client library raised."""

import html
import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

_MESSAGE_KEYS = (
    "raw", "metadata", "error_description", "message", "error_message", "errormessage", "error_msg", "msg",
    "status_msg", "error", "errors", "detail", "base_resp", "description", "reason", "title",
)  # fmt: skip
_STATED_WAIT = re.compile(
    r"(?:(?:try again|retry) (?:in|after)|retry_?delay\W+|retry.after\W+)\s*((?:\d+(?:\.\d+)? ?[a-z]* ?)+)"
)
_SECONDS = {"ms": 0.001, "mil": 0.001, "h": 3600, "m": 60}


@dataclass(frozen=True)
class Failure:
    status: int | None
    message: str
    evidence: str  # all that is known, in lower case
    wait: float | None


def read_failure(error: BaseException) -> Failure:
    source = next((each for each in (error, error.__cause__) if each and _status_of(each)), error)
    body = getattr(source, "body", None) or getattr(source, "details", None)
    response = getattr(source, "response", None)
    if body is None:
        with suppress(Exception):  # there is no response, or it wasn't read
            body = response.text  # type: ignore[union-attr]
    evidence = f"{error} {body}".lower()
    status = _status_of(source)
    if status is None and isinstance(body, dict) and str(body.get("code")).isdigit():  # inside a stream
        status = int(body["code"]) if 400 <= int(body["code"]) < 600 else None
    wait = _wait_in_headers(getattr(response, "headers", None) or {})
    message = message_in(body) or message_in(next(iter(error.args), None)) or str(error)
    return Failure(status, message, evidence, _wait_in_words(evidence) if wait is None else wait)


def _status_of(error: BaseException) -> int | None:
    holders = [(error, "status_code"), (error, "code"), (getattr(error, "response", None), "status_code")]
    values = (getattr(holder, name, None) for holder, name in holders)
    return next((value for value in values if isinstance(value, int) and 400 <= value < 600), None)


def message_in(body: Any) -> str:
    if isinstance(body, list):
        return "; ".join(filter(None, map(message_in, body[:3])))
    if isinstance(body, dict):
        fields = {str(key).lower(): value for key, value in body.items()}
        has_raw = isinstance(fields.get("metadata"), dict) and "raw" in fields["metadata"]
        named = (message_in(fields.get(key)) for key in _MESSAGE_KEYS if has_raw or key != "metadata")
        nested = (message_in(value) for value in fields.values() if isinstance(value, dict | list))
        return next(filter(None, named), "") or next(filter(None, nested), "")
    if not isinstance(body, str):
        return ""
    if body.lstrip().startswith("<"):
        return html.unescape(re.sub(r"(?is)<(script|style)\b.*?</\1>|<[^<>]*>", " ", body[:20_000]))
    if (start := body.find("{")) >= 0:  # a gateway passes on another server's body as text
        with suppress(ValueError, RecursionError):
            return message_in(json.JSONDecoder().raw_decode(body, start)[0]) or body
    return body


def _wait_in_headers(headers: Any) -> float | None:
    with suppress(ValueError):
        if milliseconds := headers.get("retry-after-ms"):
            return max(0.0, float(milliseconds) / 1000)
        if re.fullmatch(r"[\d.]+", value := headers.get("retry-after", "")):
            return float(value)
        return max(0.0, float(parsedate_to_datetime(value).timestamp()) - time.time())
    return None


def _wait_in_words(evidence: str) -> float | None:
    """As in "try again in 1m30.5s", "retry after 6 seconds" and "retryDelay: 37s"."""
    if not (stated := _STATED_WAIT.search(evidence)):
        return None
    parts = re.findall(r"(\d+(?:\.\d+)?) ?(ms|mil|h|m)?", stated[1])
    return float(sum(float(number) * _SECONDS.get(unit, 1) for number, unit in parts))
