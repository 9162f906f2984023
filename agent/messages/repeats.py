"""Noticing that a model is going round in circles."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import groupby

from langchain_core.messages import BaseMessage

from agent.messages.transcript import MALFORMED, Call, calls_in, this_run

_LONGEST_CYCLE = 4
_RETRIES = 2


def repeats(messages: Sequence[BaseMessage], repeatable: Collection[str]) -> list[set[str | None]]:
    """For each tool-calling turn, the ids of its calls that only repeat what was just done."""
    turns: list[frozenset[str]] = []
    found: list[set[str | None]] = []
    failures: Counter[str] = Counter()
    for _, group in groupby(calls_in(this_run(messages)), lambda call: id(call.message)):
        made = [call for call in group if call.call["name"] not in repeatable]
        calls = {call.call["id"]: _identity(call, failures[call.signature]) for call in made}
        failures.update(call.signature for call in made if call.ran_and_failed)
        turn = frozenset(calls.values())
        # A lone call was the last thing done. Beside others, one of them may have changed its result.
        seen = set(turns[-1]) if turns and len(turns[-1]) == 1 else set()
        turns.append(turn)
        if any(turns[-n:] == turns[-2 * n : -n] and all(turns[-n:]) for n in range(1, _LONGEST_CYCLE + 1)):
            seen |= turn
        found.append(set())
        for call_id, signature in calls.items():
            if signature in seen:
                found[-1].add(call_id)
            seen.add(signature)
    return found


def _identity(call: Call, earlier_failures: int) -> str:
    """The first few tries after a failure each count as a new call."""
    malformed = call.message.additional_kwargs.get(MALFORMED, {}).get(call.call["id"], "")
    return f"{call.signature} {malformed} {min(earlier_failures, _RETRIES)}"
