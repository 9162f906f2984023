"""Answer what every child knows without searching the web, where finding nothing would make the model decline."""

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from agent.guide.answers import plain_answer
from agent.guide.few_shot import Example, ask
from agent.guide.turn import Turn

_LONGEST_QUESTION = 80
_HEAD_START = {" yes": 1.0}  # for a question that needs a search, "no" wins by two nats or more


def take(turn: Turn) -> AIMessage:
    if not (turn.chosen and turn.chosen.kind == "search" and len(turn.question) <= _LONGEST_QUESTION):
        return turn.pass_on()
    # A weaker model says "yes" to anything, and then its word doesn't count.
    if _is_known(turn, turn.query) and not _is_known(turn, turn.run.prompts.render("common_knowledge.unknown")):
        return plain_answer(turn)
    return turn.pass_on()


def _is_known(turn: Turn, question: str) -> bool:
    def write(case: Example) -> list[BaseMessage]:
        return [HumanMessage(turn.run.prompts.render("common_knowledge.request", question=case["question"]))]

    case, grammar = write({"question": question}), 'start: "Every child knows:" (" yes" | " no")'
    return ask(turn, "common_knowledge", write, case, grammar=grammar, logit_bias=_HEAD_START).text.endswith(" yes")
