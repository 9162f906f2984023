"""A scripted model, whose replies must pass the real grammar of each call, and tools for it."""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from llguidance import LLMatcher, LLTokenizer

from agent import ToolError, context
from agent.messages.transcript import readable
from agent.toolbox.define import tool

BYTES = LLTokenizer("byte")
PAGES = {
    "Where was the author of Kokoro born?": "Kokoro: A novel by Soseki.\nSanshiro: A novel.\nRain: Wet.\nSnow: Cold.",
    "Where was Soseki born?": "Tea: Green.\nRice: White.\nSoseki: He was born in Edo.",
    "富士山は立山より何メートル高い？": "富士山: 標高3,776m。",
    "立山の標高は？": "立山: 標高3,015m。",
}
SEARCH, SUM, NO_TOOL = (f"Tool: {name}" for name in ("search", "calculator", "none"))
KNOWN = "Every child knows:"
PAPERS, TABLE = (f"Tool: {name}" for name in ("papers", "table"))


@tool(metadata={"input": "query"})
def search(query: str) -> str:
    """Search."""
    if query == "Fail.":
        raise ToolError("The key was refused.")
    return PAGES.get(query, "No results.")


@tool(kind="search")
def look_up(words: str) -> str:
    """Search."""
    return "[1] Kokoro: A novel. <https://example.com/1>\n[2] Kokoro: A film. <https://example.com/2>"


@tool(kind="fetch", find_argument="text")
def browse(address: str, lines: int = 3, text: str = "") -> str:
    """Open."""
    return "[1] It has 110 chapters."


@tool(kind="docs")
def papers(words: str) -> str:
    """Search."""
    passages = {"tea": "Tea is green.", "fuji": "Fuji is a mountain.\n  | Height | 3,776m |"}
    return "\n".join(f"[{context().cite(name, f'file:///{name}')}] {name}: {text}" for name, text in passages.items())


@tool(kind="sql")
def table(query: str) -> str:
    """Query the tables.
    sales("fruit", "unit price")"""
    if "broken" in query:
        raise ToolError("No such column.")
    context().report_rows(["total"], [] if "nothing" in query else [[42]])
    return "No rows." if "nothing" in query else "total\n42"


@tool
def add_to_cart(product: int, city: str = "") -> str:
    """Put a product in the cart."""
    return "Added."


def fits(grammar, text):
    matcher = LLMatcher(BYTES, grammar, log_level=0)
    return matcher.consume_tokens(BYTES.tokenize_str(text)) and matcher.is_accepting()


def calling(name, **arguments):
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": "1"}])


def cart(product):
    return calling("add_to_cart", product=product)


class Scripted(BaseChatModel):
    replies: list
    seen: list = []  # noqa: RUF012
    _llm_type = "scripted"

    def _generate(self, *arguments, **options):
        raise NotImplementedError

    def _stream(self, messages, stop=None, run_manager=None, **options):
        if KNOWN in (options.get("grammar") or "") and not str(self.replies[0]).startswith(KNOWN):
            yield ChatGenerationChunk(
                message=AIMessageChunk(f"{KNOWN} no")
            )  # so that a script needn't say so each time
            return
        self.seen.append({"prompt": "\n".join(map(readable, messages)), **options})
        reply = self.replies.pop(0)
        if isinstance(reply, AIMessage):
            yield ChatGenerationChunk(message=AIMessageChunk("", tool_calls=reply.tool_calls))
            return
        if isinstance(reply, tuple):  # with its surprise
            reply, surprise = reply
            yield ChatGenerationChunk(message=AIMessageChunk("", response_metadata={"surprise": surprise}))
        assert options["grammar"] is None or fits(options["grammar"], reply), (reply, options["grammar"])
        yield from (ChatGenerationChunk(message=AIMessageChunk(letter)) for letter in reply)
