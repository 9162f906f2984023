"""Each module here is one step, with a function `take(turn)` that returns a reply, or `turn.pass_on()`."""

from collections.abc import Collection
from importlib import import_module

from agent.config.guidance_steps import GUIDANCE_STEPS
from agent.guide.turn import Step


def steps_without(off: Collection[str]) -> list[Step]:
    return [import_module(f"{__name__}.{name}").take for name in GUIDANCE_STEPS if name not in off]
