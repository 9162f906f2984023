"""A tool of your own. Try it with: agent tools run new_tool "some text" """

from agent import ToolError, tool


# @tool(timeout=10) limits its time, and @tool(confirm=True) asks you before each call.
@tool
def new_tool(text: str) -> str:
    """Count the words in a text."""
    # The model chooses a tool by the docstring above, so say there what yours does.
    # Arguments can be str, int, float, bool, Literal, lists or pydantic models, with defaults.
    if not text.strip():
        # The model reads this message, and can try again.
        raise ToolError("The text is empty.")
    # With `from agent import context`: context().secret("MY_KEY"), context().cite(title, url).
    return f"{len(text.split())} words"
