"""The `tool` decorator."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import fields
from types import MethodType
from typing import Any, cast, get_args, overload

from langchain_core.tools import BaseTool, StructuredTool

from agent.config.settings import Settings
from agent.core.errors import EXTRAS, UsageError
from agent.messages.signature import Kind
from agent.toolbox.declaration import DECLARATION, Declaration, Occasion, tool_signature
from agent.toolbox.variadic import has_inferred_variadics, with_named_arguments

Function = Callable[..., Any]
VALID_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_RESERVED = {"config", "runtime", "args", "callbacks", "run_manager"}


@overload
def tool(function: Function, /, **options: Any) -> BaseTool: ...
@overload
def tool(
    name: str | None = None,
    /,
    *,
    kind: Kind | None = None,
    find_argument: str | None = None,
    extra: str | None = None,
    comes_with: Sequence[Occasion] = (),
    brings: Sequence[str] = (),
    timeout: float | None = None,
    confirm: bool = False,
    repeatable: bool = False,
    idempotent: bool = False,
    unavailable: Callable[[Settings], str | None] | None = None,
    describe: Callable[[Settings], str] | None = None,
    **options: Any,
) -> Callable[[Function], BaseTool]: ...
def tool(target: Function | str | None = None, /, **options: Any) -> BaseTool | Callable[[Function], BaseTool]:
    """Make a function a tool. Its docstring is what the model reads.

    kind: what it is, so that a small model is led through it as through the bundled tool of that kind.
    find_argument: with kind="fetch", the argument that makes it give only a page's passages about some words.
    extra: the extra of mrkl-agent without which it is off.
    comes_with: it is left out unless it is named, or there are some of these: docs, data, skills, attachments.
    brings: the tools that join the default set when this one is in it.
    timeout: seconds, in place of --tool-timeout.
    confirm: ask the person before each call.
    repeatable: the same call may be made again and again, as when polling.
    idempotent: making a call twice does no more than making it once, so one that was cut off may be made again.
    unavailable: given the settings, says why the tool can't be used, or returns None.
    describe: given the settings, returns text to add to the docstring. It may use `context()`.

    Other options go to LangChain's `StructuredTool.from_function`.
    """
    if callable(target):
        return _build(target, options)
    return lambda function: _build(function, {"name": target, **options})


def callable_by_name(made: BaseTool) -> BaseTool:
    if not has_inferred_variadics(made):
        return made
    copied = ("name", "description", "return_direct", "response_format", "handle_tool_error", "metadata", "tags")
    function: Any = getattr(made, "func", None) or getattr(made, "coroutine", None)
    return _build(function, {name: value for name in copied if (value := getattr(made, name))})


def option_of(tool: BaseTool, name: str) -> Any:
    return (tool.metadata or {}).get(name)


class _Method:
    """A tool on a method is made for each instance."""

    def __init__(self, function: Function, options: dict[str, Any]) -> None:
        self._function, self._options = function, options

    def __repr__(self) -> str:
        return f"the method {self._function.__qualname__} with no instance"

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        return _build(MethodType(self._function, instance), self._options)


def takes_self(function: object) -> bool:
    return inspect.isfunction(function) and list(inspect.signature(function).parameters)[:1] in (["self"], ["cls"])


def _build(function: Function, options: dict[str, Any]) -> BaseTool:
    if takes_self(function):
        return cast(BaseTool, _Method(function, options))
    options, is_async, function = dict(options), inspect.iscoroutinefunction(function), with_named_arguments(function)
    declaration = Declaration(**{f.name: options.pop(f.name) for f in fields(Declaration) if f.name in options})
    name = options["name"] = options.get("name") or getattr(function, "__name__", "")
    if not VALID_NAME.fullmatch(name):
        raise UsageError(f"Servers take only ASCII letters, digits, _ and - in a tool's name, so rename {name!r}.")
    if not (inspect.getdoc(function) or options.get("description")):
        raise UsageError(f"The tool {name} needs a docstring: it tells the model when to use the tool.")
    if unknown := options.keys() - StructuredTool.model_fields.keys() - {"parse_docstring", "infer_schema"}:
        raise UsageError(f"tool() has no option {min(unknown)!r}.")
    _check_arguments(name, function)
    _check_choices(name, declaration)
    options["metadata"] = {DECLARATION: declaration} | (options.get("metadata") or {})
    options["coroutine" if is_async else "func"] = function
    made = StructuredTool.from_function(**options)
    _check_fits_its_kind(made, declaration)
    return made


def _check_arguments(name: str, function: Function) -> None:
    for argument in inspect.signature(function).parameters.values():
        is_injected = any(kind in str(argument.annotation) for kind in ("RunnableConfig", "Runtime", "Callback"))
        if argument.name in _RESERVED and not is_injected:
            raise UsageError(f"LangChain keeps the name {argument.name!r} for itself. Rename that argument of {name}.")


def _check_choices(name: str, declaration: Declaration) -> None:
    if declaration.timeout is not None and not declaration.timeout > 0:
        raise UsageError(f"The timeout of the tool {name} must be above 0.")
    if isinstance(declaration.comes_with, str) or isinstance(declaration.brings, str):
        raise UsageError(f"comes_with and brings are lists. Put the value in brackets, in the tool {name}.")
    for option, values, choices in (
        ("kind", [declaration.kind], get_args(Kind)),
        ("extra", [declaration.extra], list(EXTRAS)),
        ("comes_with", declaration.comes_with, get_args(Occasion)),
    ):
        if unknown := [value for value in values if value and value not in choices]:
            raise UsageError(f"The tool {name} can't have {option} {unknown[0]!r}. Give one of: {', '.join(choices)}.")


def _check_fits_its_kind(made: BaseTool, declaration: Declaration) -> None:
    """The guide writes the calls of these kinds itself."""
    kind, find = declaration.kind, declaration.find_argument
    if not (find or kind in ("search", "docs", "calculator")):
        return
    signature = tool_signature(made)
    if find and not (signature.kind == "fetch" and find in signature.parameters):
        raise UsageError(f'find_argument must name an argument of {made.name}, and goes with kind="fetch".')
    if not signature.main_parameter:
        raise UsageError(f"A {kind} tool is called with one text. Give the other arguments of {made.name} defaults.")
