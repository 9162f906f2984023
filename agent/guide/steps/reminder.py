"""Tell the model that it remembers earlier turns. A small one is trained to say that it can't know one's name."""

from langchain_core.messages import AIMessage, SystemMessage

from agent.guide.turn import Turn
from agent.messages.transcript import RECALLED, is_recalled


def take(turn: Turn) -> AIMessage:
    if not any(map(is_recalled, turn.messages)):
        return turn.pass_on()
    reminder = SystemMessage(turn.run.prompts.render("guide.remember"), additional_kwargs={RECALLED: True})
    return turn.pass_on(messages=[reminder, *turn.messages])
