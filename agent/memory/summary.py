"""A running summary, alone or before the recent turns."""

from langchain_core.messages import BaseMessage, SystemMessage

from agent.memory.history import History, flatten
from agent.memory.model_calls import ask, batches, is_japanese, updating

_LONGEST_SUMMARY_TOKENS = 600
_READ_TOKENS = 6000
_STARTS_IN_JAPANESE = r"start: /[\p{Hiragana}\p{Katakana}\p{Han}](?s:.*)/"


def summary(history: History, question: str) -> list[BaseMessage]:
    return _view(history, *_summarise(history, "summary", history.last, history.budget), history.budget)


def summary_buffer(history: History, question: str) -> list[BaseMessage]:
    if len(fitting := history.recent(history.budget)) == history.last:
        return flatten(fitting)
    share = history.budget // 3
    covered, text = _latest(history, "summary-buffer")
    room = history.budget - history.tokens(_as_message(history, text, share))
    if covered + len(history.recent(room, after=covered)) < history.last:
        # Summarising down to half of the room spares the next few turns a call.
        room = history.budget - share
        verbatim = history.recent(room // 2) or history.recent(room)[-1:]
        covered, text = _summarise(history, "summary-buffer", history.last - len(verbatim), share)
    return _view(history, covered, text, share)


def _view(history: History, covered: int, text: str, share: int) -> list[BaseMessage]:
    note = _as_message(history, text, share)
    return [*note, *flatten(history.recent(history.budget - history.tokens(note), after=covered))]


def _latest(history: History, kind: str) -> tuple[int, str]:
    stored = history.sessions.derived(history.session, kind, history.last, limit=1)
    return next(((position, text.decode()) for position, text in stored.items()), (0, ""))


def _summarise(history: History, kind: str, until: int, tokens: int) -> tuple[int, str]:
    """How far the summary reaches, which is less than `until` if the model failed, and its text."""
    covered, text = _latest(history, kind)
    tokens = max(40, min(tokens, _LONGEST_SUMMARY_TOKENS))
    with updating(history, "summary"):
        for batch in batches(history, history.between(covered + 1, until), _READ_TOKENS):
            grammar = _STARTS_IN_JAPANESE if is_japanese(batch) else None
            text = ask(history, "summary", batch, grammar, longest=tokens, summary=text, length=tokens // 2)
            covered = batch[-1].position
            history.sessions.keep_derived(history.session, kind, {covered: text.encode(errors="replace")})
    return covered, text


def _as_message(history: History, text: str, budget: int) -> list[BaseMessage]:
    shown, limit = text, len(text)
    while limit > 0:
        note: list[BaseMessage] = [SystemMessage(history.prompts.render("memory.summary", summary=shown))]
        if history.tokens(note) <= budget:
            return note
        limit = limit * 7 // 8
        shown = f"{text[:limit]}…"
    return []
