"""Tools from langchain-community."""

import warnings

from langchain_core.tools import BaseTool

from agent.core.errors import UsageError, require_extra
from agent.text.strings import one_line


def community_tools(name: str) -> list[BaseTool]:
    require_extra("community", f"-t community:{name}")
    with warnings.catch_warnings(action="ignore"):
        from langchain_community.agent_toolkits.load_tools import get_all_tool_names, load_tools

        if name not in (names := sorted(get_all_tool_names())):
            raise UsageError(f"langchain-community has no tool {name!r}. It has: {', '.join(names)}.")
        try:
            return list(load_tools([name]))
        except Exception as error:
            remedy = "If it needs arguments, build it in a tool module of your own."
            raise UsageError(f"community:{name} can't be loaded: {one_line(str(error), 300)} {remedy}") from error
