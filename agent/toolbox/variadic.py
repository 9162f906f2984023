"""Offering `*args` as a list and `**kwargs` as an object, since a model can only name its arguments."""

import functools
import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any, get_type_hints

from langchain_core.tools import BaseTool

# LangChain gives the usual two names a meaning of its own.
_RENAMED = {"args": "extra_values", "kwargs": "extra_options"}
_UNNAMED = (Parameter.POSITIONAL_ONLY, Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def with_named_arguments(function: Callable[..., Any]) -> Callable[..., Any]:
    parameters = list(inspect.signature(function).parameters.values())
    if not any(parameter.kind in _UNNAMED for parameter in parameters):
        return function
    hints = get_type_hints(function, include_extras=True)
    offered = [_offered(parameter, hints.get(parameter.name, Any)) for parameter in parameters]

    def call(**given: Any) -> Any:
        args, options = [], {}
        for parameter, named in zip(parameters, offered, strict=True):
            value = given.get(named.name, named.default)
            if parameter.kind == Parameter.VAR_POSITIONAL:
                args.extend(value)
            elif parameter.kind == Parameter.VAR_KEYWORD:
                options.update(value)
            elif parameter.kind == Parameter.KEYWORD_ONLY:
                options[parameter.name] = value
            else:
                args.append(value)
        return function(*args, **options)

    wrapper: Any = functools.wraps(function)(call)
    wrapper.__signature__ = inspect.Signature(offered)
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in offered}
    return call


def has_inferred_variadics(tool: BaseTool) -> bool:
    """LangChain's own decorator offers them by name, and then can't pass them."""
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
    if not (inspect.isroutine(function) and getattr(tool.args_schema, "__module__", "").startswith("langchain_core.")):
        return False
    return any(p.kind in _UNNAMED and p.name in tool.args for p in inspect.signature(function).parameters.values())


def _offered(parameter: Parameter, hint: Any) -> Parameter:
    name, default = parameter.name, parameter.default
    if parameter.kind == Parameter.VAR_POSITIONAL:
        name, default, hint = _RENAMED.get(name, name), [], list[hint]
    elif parameter.kind == Parameter.VAR_KEYWORD:
        name, default, hint = _RENAMED.get(name, name), {}, dict[str, hint]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=hint)
