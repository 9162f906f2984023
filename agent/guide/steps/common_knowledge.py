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

    def write(case: Example) -> list[BaseMessage]:
        return [HumanMessage(turn.run.prompts.render("common_knowledge.request", question=case["question"]))]

    grammar = 'start: "Every child knows:" (" yes" | " no")'
    reply = ask(
        turn, "common_knowledge", write, write({"question": turn.query}), grammar=grammar, logit_bias=_HEAD_START
    )
    return plain_answer(turn) if reply.text.endswith(" yes") else turn.pass_on()
