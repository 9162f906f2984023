"""What a model can do. Its provider fills this in, and no other code asks where the model runs."""

from collections.abc import Callable
from dataclasses import dataclass

from agent.text.strings import estimate_tokens

UNKNOWN_CONTEXT_WINDOW = 8192
_ROOM_FOR_EXAMPLES = 2048


@dataclass(frozen=True)
class Abilities:
    native_tools: bool = True  # takes tools through its API or chat template, and needs no ReAct text
    grammar: bool = False  # can be held to a Lark grammar
    chat: bool = True  # False for a base model, which only continues text
    images: bool | None = None  # None when it isn't known
    context_window: int = UNKNOWN_CONTEXT_WINDOW
    most_memory_tokens: int = 32_000  # by default; more would cost too much money or time each turn
    count_tokens: Callable[[str], int] = estimate_tokens
    calls_at_once: int | None = None  # None when only a server's limits decide

    @property
    def memory_tokens(self) -> int:
        """The default budget of memory, and of one part of a long text. An attachment gets twice that."""
        return min(self.context_window // 4, self.most_memory_tokens)

    @property
    def can_be_guided(self) -> bool:
        return self.grammar and self.chat and self.context_window >= _ROOM_FOR_EXAMPLES
