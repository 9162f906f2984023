"""Answers in set words, which can't hold a guess. The model only picks their language."""

import unicodedata

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from agent.guide.answers import tell
from agent.guide.few_shot import Example, ask, clipped
from agent.guide.turn import Turn
from agent.messages.transcript import NOT_FOUND
from agent.models.grammar import literal, one_of

_LONGEST_REQUEST = 300
_LABEL = "Language: "


def decline(turn: Turn, key: str = "text") -> AIMessage:
    if turn.run.settings.answer_schema is not None:  # only the model can put it in that form
        reply = tell(turn, [HumanMessage(turn.question)], "nothing_found")
    else:
        reply = AIMessage(_in_their_language(turn, key))
    return reply.model_copy(update={"additional_kwargs": {NOT_FOUND: True}})


def hand_over(turn: Turn, names: list[str]) -> AIMessage:
    if turn.run.settings.answer_schema is not None:
        return tell(turn, turn.messages, "answer_with_file", names=names)
    return AIMessage(_in_their_language(turn, "made") + ", ".join(names))


def _in_their_language(turn: Turn, key: str) -> str:
    def write(case: Example) -> list[BaseMessage]:
        return [HumanMessage(turn.run.prompts.render("nothing_found.request", request=case["request"]))]

    sentences = {each["language"]: each.get(key, "") for each in turn.run.prompts.table("nothing_found", "sentence")}
    # Asked about a Russian town in Japanese, it would pick Russian.
    alike = [language for language, text in sentences.items() if _scripts(text) & _scripts(turn.question)]
    languages = list(sentences) if turn.run.settings.system or not alike else alike
    case = write({"request": clipped(turn.question, _LONGEST_REQUEST)})
    # Without the label, a model that begins "I can't" is led on to "Italian".
    reply = ask(turn, "nothing_found", write, case, grammar=f"start: {literal(_LABEL)} {one_of(languages)}").text
    return str(sentences.get(reply.removeprefix(_LABEL), reply))


def _scripts(text: str) -> set[str]:
    return {unicodedata.name(letter, "").partition(" ")[0] for letter in set(text) if letter.isalpha()}
