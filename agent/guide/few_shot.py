"""Short model calls beside the conversation, each led by the worked examples of its own prompt file."""

from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from agent.config.prompts import Prompts
from agent.core.errors import UsageError
from agent.guide.turn import Turn
from agent.messages.transcript import ALWAYS, FIXED, IN_A_SET_UP, RECALLED, is_recalled, own_words, role_of
from agent.models.call import ModelCall
from agent.text.strings import shorten

Example = dict[str, Any]
Writer = Callable[[Example], list[BaseMessage]]
_LONGEST_REPLY = 250
_EARLIER_TURNS, _TURN_CHARACTERS = 4, 300


def ask(turn: Turn, name: str, write: Writer, case: list[BaseMessage], **options: Any) -> AIMessage:
    """`write` turns an example of `name`.toml into messages, as the caller made `case`.

    `name` must be a step's. It is the call's purpose, by which a replay knows that the loop made the call.
    """
    prompts, occasions = turn.run.prompts, _occasions(turn)
    fixed: list[BaseMessage] = [SystemMessage(prompts.render(f"{name}.system"))]
    for example in prompts.table(name, "example"):
        try:
            if "when" not in example or example["when"] in occasions:
                fixed += [*write(example), AIMessage(example["reply"])]
        except (KeyError, TypeError) as error:
            raise UsageError(f"Prompt {name}.toml: an example lacks {error}.") from None
    prompt = [message.model_copy(update={"additional_kwargs": {FIXED: ALWAYS}}) for message in fixed]
    if system := turn.run.settings.system:
        instructions = prompts.render("guide.instructions", system=system)
        prompt.append(HumanMessage(instructions, additional_kwargs={FIXED: IN_A_SET_UP}))
    call = ModelCall([*prompt, *case], name, longest_reply=_LONGEST_REPLY, has_own_cache=True, **options)
    return turn.run.caller.send(call)


def _occasions(turn: Turn) -> set[str]:
    """An example with a `when` is shown only if that is among these."""
    occasions = {*turn.tools, *(tool.kind for tool in turn.tools.values() if tool.kind)}
    if turn.run.attachments and not any(tool.kind == "read_file" for tool in turn.tools.values()):
        occasions.add("attached")
    if turn.calls:
        occasions.add("done")
    return occasions


def earlier(case: Example, prompts: Prompts) -> list[BaseMessage]:
    """Its earlier turns are a message of their own, because a recording leaves out what memory recalled."""
    if not (turns := case.get("earlier")):
        return []
    return [HumanMessage(prompts.render("guide.earlier", turns=turns), additional_kwargs={RECALLED: True})]


def earlier_turns(turn: Turn) -> list[dict[str, str]]:
    """The last things that were said, without tool calls."""
    recalled = filter(is_recalled, turn.messages)
    said = [m for m in recalled if isinstance(m, HumanMessage) or (isinstance(m, AIMessage) and not m.tool_calls)]
    return turns_of(said[-_EARLIER_TURNS:])


def turns_of(messages: Sequence[BaseMessage]) -> list[dict[str, str]]:
    return [
        {"role": role_of(message), "content": clipped(own_words(message), _TURN_CHARACTERS)} for message in messages
    ]


def clipped(text: str, limit: int) -> str:
    return shorten(str(text), limit, lambda count: "…")
