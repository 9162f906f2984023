"""Telling what a failed model call means. Servers word the same fault in many ways."""

import re
from dataclasses import dataclass
from typing import Literal

from langchain_core.exceptions import ContextOverflowError, IncompleteStreamError

from agent.config.secrets import redact
from agent.models.backend import SCHEMA, STREAM, Backend, Options
from agent.models.boundary.error_bodies import Failure, read_failure
from agent.text.strings import one_line

Kind = Literal["transient", "overflow", "tools", "parameter", "learnt", "credit", "access", "refused", "fatal"]

_OVERFLOW = re.compile(
    r"context[ _](?:length|size|window|limit)|exceed\w*[ _](?:the )?(?:available )?context|n_ctx|max_model_len"
    r"|(?:prompt|input|request|message|conversation)s?\b.{0,40}(?<!took )too (?:long|large)|too many (?:input )?tokens"
    r"|reduce the length|maximum (?:number of tokens|prompt length|model length)|string_above_max_length"
    r"|(?:input|prompt)[ _]?(?:length|token).{0,60}(?:exceed|must be|longer than)|token limit|tokens_limit_reached"
    r"|inputs?\W.{0,40}(?:must be <|must have less than)|range of input length"
    r"|exceeds? max\w* length|reduce your prompt"
)
_NO_CREDIT = re.compile(
    r"insufficient[ _](?:\w+[ _])?(?:quota|credit|balance|funds)|credit[ _]balance|balance is (?:insufficient|too low)"
    r"|billing_(?:error|hard_limit|not_active|disabled)|(?:no|out of|enough|all available|more) credits?\b"
    r"|credits? (?:\w+ ){0,2}(?:depleted|exhausted|used up)|spend(?:ing)?[ _](?:limit|cap|alert)|blocked_api_access"
    r"|budget[ _](?:has been |limit )?exceeded|key limit exceeded|exceeded_current_quota|arrearage|余额不足"
)
_OVER_QUOTA = re.compile(r"current quota|usage[ _]limit|out of (?:\w+ ){0,2}quota")  # also said of a rate limit
_NO_MODEL = re.compile(
    r"model_not_found|model_decommissioned|(?:unknown|invalid) model|models?\b.{0,80}not (?:found|exist)"
    r"|deploymentnotfound|not_found_error.{0,40}model"
)
_FILTERED = re.compile(r"content[ _](?:filter|policy|management)")
_ABOUT_TOOLS = re.compile(r"(?<![a-z])(?:tools|tool[ _]choice|(?:tool|function)[ _](?:call(?:s|ing)?|use))\b")
_REFUSED = re.compile(
    r"support|not (?:allowed|enabled|available|permitted)|requires|unrecognized|unknown|unexpected"
    r"|extra input|extra_forbidden"
)
_ABOUT_SCHEMAS = re.compile(r"schema|format|structured|grammar|mime")
_NO_STREAM = re.compile(r"\bstream(?:ing)?\b.{0,60}(?:support|not allowed)|(?:support|verified to).{0,40}\bstream")
_BAD_KEY = re.compile(r"invalid_api_key|api key not valid|incorrect api key|invalid api key|api_key_invalid")
_NETWORK = re.compile(r"Connect|Protocol|Transport|Network|ReadError|Decod")
_PASSING = re.compile(r"server_error|rate[ _]limit|overloaded|api_error")
# How servers name our options, where that differs.
_SPELLINGS = {
    "max_tokens": r"max_?\w*tokens|n(?:um)?_predict",
    "stream_options": "stream_options|include_usage",
    "reasoning_effort": r"(?:reasoning[_.])?effort|think|thinking(?:[_ ]?(?:level|budget|config))?(?!\W* block)",
    "include": "encrypted.content",
}


@dataclass(frozen=True)
class Fault:
    kind: Kind
    message: str
    wait: float | None = None
    option: str | None = None


def diagnose(error: Exception, backend: Backend, options: Options, sent_tools: bool) -> Fault:
    failure = read_failure(error)
    said = one_line(redact(failure.message), 200).rstrip(".")
    server = backend.endpoint.url if backend.endpoint else backend.name
    key = (backend.endpoint and backend.endpoint.key_variable) or "its key"
    if _is_credit_spent(failure):
        return Fault("credit", f"The account's credit or quota is spent: {said}")
    if failure.status == 401 or _BAD_KEY.search(failure.evidence):
        return Fault("access", f"{server} refused the key: {said or failure.status}. Check {key}.")
    return (
        _too_large(error, failure, said, options)
        or _refused_part(error, failure, said, backend, options, sent_tools)
        or _by_status(failure, said, backend, server, key)
        or _without_status(error, failure, server, said)
    )


def _too_large(error: Exception, failure: Failure, said: str, options: Options) -> Fault | None:
    status, evidence = failure.status, failure.evidence
    if re.search(r"max_\w*tokens\W* is too large", evidence) and (option := _refused_option(options, "max_tokens")):
        return Fault("parameter", said, option=option)
    is_busy = status in (408, 502, 503, 504) or (status == 429 and "too large" not in evidence)
    if not is_busy and (status == 413 or isinstance(error, ContextOverflowError) or _OVERFLOW.search(evidence)):
        return Fault("overflow", said)
    return None


def _refused_part(
    error: Exception, failure: Failure, said: str, backend: Backend, options: Options, sent_tools: bool
) -> Fault | None:
    """The request can be sent again, with that part changed or left out."""
    status, evidence = failure.status, failure.evidence
    is_bad_request = status in (400, 422)
    if is_bad_request and backend.learn(evidence):
        return Fault("learnt", said)
    if is_bad_request and options.get(SCHEMA) and _ABOUT_SCHEMAS.search(evidence):
        return Fault("parameter", said, option=SCHEMA)
    if sent_tools and _refuses_tools(failure):
        return Fault("tools", said)
    is_checked_here = status is None and isinstance(error, ValueError) and is_refusal(evidence)
    if (is_bad_request or is_checked_here) and (option := _refused_option(options, evidence)):
        return Fault("parameter", said, option=option)
    if STREAM not in backend.refused and _refuses_streaming(failure):
        return Fault("parameter", said, option=STREAM)
    return None


def _by_status(failure: Failure, said: str, backend: Backend, server: str, key: str) -> Fault | None:
    status, evidence = failure.status, failure.evidence
    if status in (400, 404) and _NO_MODEL.search(evidence):
        return Fault("access", f"{server} has no model {backend.name!r} for you. {backend.how_to_get_it}")
    if _FILTERED.search(evidence):
        return Fault("fatal", f"A content filter stopped the request: {said}. Reword the question.")
    if status in (404, 405) and "image" not in evidence:
        remedy = "Check the model and the URL, which for most servers ends in /v1."
        return Fault("access", f"{server} answered {status}: {said}. {remedy}")
    if status == 403:
        return Fault("access", f"{server} denied access: {said}. Check what {key} is allowed to use.")
    is_about_images = status == 500 and "image" in evidence and is_refusal(evidence)  # as llama.cpp says it
    if (status in (408, 409, 429, *range(500, 600)) or "tool_use_failed" in evidence) and not is_about_images:
        return Fault("transient", f"{server} answered {status}: {said}", failure.wait)
    if status:
        return Fault("refused", f"{server} refused the request ({status}): {said}. --show-prompt shows what was sent.")
    return None


def is_refusal(evidence: str) -> bool:
    return bool(_REFUSED.search(evidence))


def _is_credit_spent(failure: Failure) -> bool:
    if "tool_use_failed" in failure.evidence:  # it quotes the model, which may have written of anyone's credit
        return False
    if failure.status == 402 or _NO_CREDIT.search(failure.evidence):
        return True
    # Gemini states a wait of seconds even when it is the day's quota that is spent.
    is_lasting = "perday" in failure.evidence or (failure.wait is None and "perminute" not in failure.evidence)
    return is_lasting and bool(_OVER_QUOTA.search(failure.evidence))


def _without_status(error: Exception, failure: Failure, server: str, said: str) -> Fault:
    kinds = " ".join(kind.__name__ for kind in type(error).__mro__)
    if "Timeout" in kinds:
        return Fault("transient", f"{server} sent nothing within request_timeout")
    if "no generation chunks" in failure.evidence:
        return Fault("transient", f"{server} sent no reply", option=STREAM)
    if isinstance(error, IncompleteStreamError):
        return Fault("transient", "The reply broke off")
    if _NETWORK.search(kinds):
        cause = one_line(str(error.__cause__ or error), 120).rstrip(".")
        return Fault("transient", f"The connection to {server} failed ({cause})")
    if "APIError" in kinds or _PASSING.search(failure.evidence):
        return Fault("transient", f"{server} failed during the reply: {said}", failure.wait)
    return Fault("fatal", f"The model failed: {type(error).__name__}: {said}. --debug shows where.")


def _refuses_tools(failure: Failure) -> bool:
    is_about_tools = bool(_ABOUT_TOOLS.search(failure.evidence))
    return failure.status in (400, 404, 422, 500, 501) and is_about_tools and is_refusal(failure.evidence)


def _refuses_streaming(failure: Failure) -> bool:
    return failure.status in (400, 422, 501) and bool(_NO_STREAM.search(failure.evidence))


def _refused_option(options: Options, evidence: str) -> str | None:
    return next((name for name in options if re.search(rf"\b(?:{_SPELLINGS.get(name, name)})\b", evidence)), None)
