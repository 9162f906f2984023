"""Failures that a person can act on. Each message is one line: the cause, then the remedy."""

import sys
from importlib.util import find_spec


class AgentError(Exception):
    """The model, a service or the store failed."""

    exit_code = 1


class UsageError(AgentError):
    """Wrong options, settings or input."""

    exit_code = 2


class AccessDenied(AgentError):
    """The key, the credit or the model's name is wrong, so every request would fail."""


class CreditSpent(AccessDenied):
    """The account can't pay for another request."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}. Add credit, or use another model.")
        self.cause = cause


class ContextOverflow(AgentError):
    """The request was longer than the model takes."""


class QuestionTooLong(AgentError):
    """It overflows the context even when memory and observations are cut."""


class ToolsRefused(AgentError):
    """The server doesn't take native tool calls."""


class RequestRefused(AgentError):
    """The server won't take this request, for a reason that we don't know."""


class CallPrinted(ToolsRefused):
    """A reply holds what may be a tool call, as text."""


class RetriesSpent(AgentError):
    """The server kept failing in a way that usually passes."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}. Check the server, then run `agent resume`.")
        self.cause = cause


class ToolError(Exception):
    """Raise this in a tool to tell the model what went wrong. The run goes on."""


class Unreadable(ToolError):
    """A file or a page has no text for us. The message follows "it is"."""


class LimitReached(BaseException):
    """Steps, time, cost or length ran out. Not an Exception, so that no tool or middleware retries past it."""

    def __init__(self, reason: str, answer: str = "") -> None:
        super().__init__(reason)
        self.answer = answer

    @classmethod
    def by_length(cls, answer: str) -> "LimitReached":
        return cls("The reply was cut at the model's length limit. Raise --max-tokens, or ask for less.", answer)


class Paused(BaseException):
    """Unwinds a run whose next calls wait for approval."""


class Cancelled(BaseException):
    """Unwinds the threads of a run that has ended. Not an Exception, so that tools don't swallow it."""


EXTRAS = {  # each with what it makes importable. A provider's is named in its row.
    "local": ["torch", "transformers", "llguidance"],
    "nf4": ["bitsandbytes"],
    "files": ["lxml", "openpyxl", "xlrd"],
    "docx": ["docx"],
    "ocr": ["rapidocr", "onnxruntime"],
    "web": ["trafilatura"],
    "data": ["duckdb", "openpyxl", "psutil", "xlrd", "xlsxwriter"],
    "sandbox": ["pydantic_monty"],
    "mcp": ["fastmcp"],
    "serve": ["fastapi", "uvicorn"],
    "page": ["fastapi", "uvicorn", "PIL"],
    "batch": ["dbos", "openpyxl", "xlrd"],
    "otel": ["opentelemetry.sdk", "opentelemetry.exporter.otlp.proto.http"],
    "plot": ["networkx", "matplotlib", "matplotlib_fontja"],
    "community": ["langchain_community"],
}


def has_extra(extra: str) -> bool:
    try:
        return all(map(find_spec, EXTRAS[extra]))
    except ModuleNotFoundError:  # a dotted name's parent
        return False


def install_command(extra: str) -> str:
    # The installed copy satisfies the name, wherever it came from, so pip fetches only the extra's packages.
    return f'{sys.executable} -m pip install "mrkl-agent[{extra}]"'


def require_extra(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        raise missing_extra(extra, purpose)


def missing_extra(extra: str, purpose: str) -> UsageError:
    return UsageError(f"{purpose} needs the '{extra}' extra. Run: {install_command(extra)}")
