"""The answer as it grows, sent out as events."""

from agent.events import AnswerDelta, AnswerDiscarded
from agent.scope import Scope
from agent.text import strip_controls


class Draft:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.text = ""

    def show(self, text: str) -> None:
        """Joined, the deltas since the last `AnswerDiscarded` equal the text last shown."""
        text = strip_controls(text).strip()
        if not text.startswith(self.text):
            self._scope.emit(AnswerDiscarded())
            self.text = ""
        if more := text[len(self.text) :]:
            self._scope.emit(AnswerDelta(more))
        self.text = text
