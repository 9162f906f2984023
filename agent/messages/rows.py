"""A query's result as data. It is kept beside the text that the model reads, for the page and the guide."""

from dataclasses import dataclass
from functools import cache

from langchain_core.messages import BaseMessage
from pydantic import TypeAdapter, ValidationError

from agent.messages.transcript import ROWS


@dataclass(frozen=True)
class Rows:
    header: list[str]
    first: list[list[str]]
    total: int
    found_nothing: bool
    notes: list[str]  # for the person

    def __post_init__(self) -> None:
        if any(len(row) != len(self.header) for row in self.first):
            raise ValueError("Each row needs as many cells as the header.")


def rows_in(result: BaseMessage | None) -> Rows | None:
    """None, if its tool reported none. An imported message can hold anything in their place."""
    if not (result and ROWS in result.additional_kwargs):
        return None
    try:
        return _reader().validate_python(result.additional_kwargs[ROWS])
    except ValidationError:
        return None


@cache
def _reader() -> TypeAdapter[Rows]:
    return TypeAdapter(Rows)
