"""A process that answers some of a batch's rows. It ends when its input does, and so with the batch."""

from concurrent.futures import ThreadPoolExecutor

from agent.batch.answering import Answerer
from agent.batch.channel import Answered, Ask, Channel, Ready, Stopped
from agent.batch.queue import Queue, joined_queue
from agent.batch.recipe import recipe_of
from agent.errors import AgentError, Cancelled
from agent.events import Notice
from agent.loop.runner import Runner
from agent.scope import Scope
from agent.text import one_line


def help_batch(channel: Channel) -> None:
    messages = iter(channel)
    if (prepare := next(messages, None)) is None:
        return
    with Runner(prepare.settings) as runner:
        scope = Scope(lambda event: channel.send(event) if isinstance(event, Notice) else None)
        answerer, recipe = Answerer(runner, "batch", scope, seats=prepare.seats), recipe_of(runner)
        answerer.load_model()
        join = next(messages, None)
        if join is None or join.recipe != recipe:  # a prompt or a tool was edited meanwhile
            return
        with (
            ThreadPoolExecutor(2 * prepare.seats, "agent row") as pool,
            joined_queue(answerer, recipe, join.batch, runner.settings.home, join.asker) as queue,
        ):
            channel.send(Ready())
            for ask in messages:
                pool.submit(_answer, answerer, queue, channel, ask)


def _answer(answerer: Answerer, queue: Queue, channel: Channel, ask: Ask) -> None:
    try:
        channel.send(Answered(ask.row_id, *queue.outcome(ask.row_id, ask.question)))
    except Cancelled:
        if answerer.fault:
            channel.send(Stopped(answerer.fault))
    except AgentError as error:
        channel.send(Stopped(error))
    except Exception as error:
        channel.send(Stopped(AgentError(f"{type(error).__name__}: {one_line(str(error), 300)}")))
