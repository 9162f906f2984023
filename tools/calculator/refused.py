"""Why the calculator won't work something out."""

from typing import Any


class Refused(Exception):
    """`reason` is an entry of prompts/calculator.toml."""

    def __init__(self, reason: str, **values: Any) -> None:
        self.reason, self.values = reason, values
