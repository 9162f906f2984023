"""The words in which `fields.py` declares a setting. `--help` reads them, so nothing heavy is imported."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, Any, get_args, get_origin


class Is(Enum):
    """A setting with no mark is stored with each run, comes back with -c, and can't be set by `.env`."""

    SECRET = auto()  # hidden wherever it appears, and never stored
    IN_DOTENV = auto()  # the working folder's .env, which isn't trusted, may set it
    ADDITIVE = auto()  # its flag adds to what an assistant or an earlier run brings
    TABLE = auto()  # the entries of every source are merged, and none is stored
    PER_COMMAND = auto()  # never stored: `resume` takes it anew, and a delegate takes its host's
    APPROVAL = auto()  # ignored in an assistant that only the session names
    LIMIT = auto()  # as a flag of `serve`, it also binds the assistants that are served
    REMEMBERED = auto()  # -s brings it back with the session
    TOOL_CHOICE = auto()  # -s brings it back, unless --tool or --no-tools chooses anew
    MODEL_CHOICE = auto()  # -s brings it back, unless another model is named. A change loads the model again.
    INHERITED = auto()  # an assistant that names no model takes this with its host's model
    MODEL_NAME = auto()  # PROVIDER:NAME, or an alias
    TOOL_NAME = auto()  # a tool's name, a file, or assistant:NAME
    FINGERPRINTED = auto()  # it shapes answers, so a batch reuses none after it changes. So do RECORDED and APPROVAL.
    RECORDED = auto()  # exported for a replay. Never a path or a URL: an export loads no code and shows no folder.
    ALWAYS_SHOWN = auto()  # `agent doctor` lists it even at its default


@dataclass(frozen=True)
class Flag:
    """Its option, named after the setting unless `names` are given. A FILE, DIR or PATH is checked to be one."""

    help: str
    metavar: str | None = None
    names: str = ""


@dataclass(frozen=True)
class Variable:
    """In place of AGENT_ and the setting's name. Of several, the last wins."""

    name: str


class Valid:
    """A function that checks and returns the value, or limits for pydantic's `Field`, such as `gt=0`."""

    def __init__(self, check: Callable[[Any], Any] | None = None, **limits: Any) -> None:
        self._check, self._limits = check, limits

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic import AfterValidator, Field

        rule = AfterValidator(self._check) if self._check else Field(**self._limits)
        return handler.generate_schema(Annotated[source, rule])


def parts_of(annotation: Any) -> list[Any]:
    """Every type, choice and mark in it: `Annotated[list[Path], Is.ADDITIVE]` has `list`, `Path` and `Is.ADDITIVE`."""
    inner = [part for argument in get_args(annotation) for part in parts_of(argument)]
    return [get_origin(annotation) or annotation, *inner]
