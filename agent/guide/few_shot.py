"""Short model calls beside the conversation, each led by the worked examples of its own prompt file."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from agent.config.prompts import Prompts
from agent.core.errors import UsageError
from agent.messages.transcript import ALWAYS, FIXED, IN_A_SET_UP, RECALLED, own_words, role_of
from agent.models.call import ModelCall, Send
from agent.text.strings import shorten

Example = dict[str, Any]
_LONGEST_REPLY = 250
_TURN_CHARACTERS = 300


@dataclass(frozen=True)
class FewShot:
    send: Send
    prompts: Prompts
    system: str | None
    occasions: Collection[str] = ()  # an example with a `when` is shown only if that is among these

    def ask(
        self, name: str, write: Callable[[Example], list[BaseMessage]], case: list[BaseMessage], **options: Any
    ) -> str:
        """`write` turns an example of `name`.toml into messages, as the caller made `case`.

        `name` must be a step's. It is the call's purpose, by which a replay knows that the loop made the call.
        """
        fixed: list[BaseMessage] = [SystemMessage(self.prompts.render(f"{name}.system"))]
        for example in self.prompts.table(name, "example"):
            try:
                if "when" in example and example["when"] not in self.occasions:
                    continue
                fixed += [*write(example), AIMessage(example["reply"])]
            except (KeyError, TypeError) as error:
                raise UsageError(f"Prompt {name}.toml: an example lacks {error}.") from None
        prompt = [message.model_copy(update={"additional_kwargs": {FIXED: ALWAYS}}) for message in fixed]
        if self.system:
            instructions = self.prompts.render("guide.instructions", system=self.system)
            prompt.append(HumanMessage(instructions, additional_kwargs={FIXED: IN_A_SET_UP}))
        call = ModelCall([*prompt, *case], name, longest_reply=_LONGEST_REPLY, has_own_cache=True, **options)
        return str(self.send(call).text)

    def earlier(self, turns: Sequence[dict[str, str]]) -> list[BaseMessage]:
        """A message of its own, because a recording leaves out what memory recalled."""
        if not turns:
            return []
        return [HumanMessage(self.prompts.render("guide.earlier", turns=turns), additional_kwargs={RECALLED: True})]


def turns_of(messages: Sequence[BaseMessage]) -> list[dict[str, str]]:
    return [
        {"role": role_of(message), "content": clipped(own_words(message), _TURN_CHARACTERS)} for message in messages
    ]


def clipped(text: str, limit: int) -> str:
    return shorten(str(text), limit, lambda count: "…")
