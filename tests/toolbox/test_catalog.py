import pytest

from tests.support import call, tool_module, write

TYPED = '''from typing import Literal
from pydantic import BaseModel
import helpers

class Place(BaseModel):
    city: str

@tool
async def forecast(place: Place, unit: Literal["C", "F"] = "C") -> str:
    "Give the weather."
    context().cite("Weather", "https://example.com")
    return f"{place.city} {helpers.DEGREES}{unit}"'''


def test_a_new_tool_works_with_no_further_step(cli, model, ask):
    assert cli("tools", "new", "word-count").out.endswith("word_count.py\n")
    assert cli("tools", "run", "word_count", "a b c").out == "3 words\n"
    assert "word_count(text: str)" in cli("tools", "list").out
    model.says(call("word_count", text="a b"), "Two.")
    assert ask("Count")["steps"][0]["observation"] == "2 words"
    assert cli("tools", "new", "word_count").code == 2


@pytest.mark.parametrize(
    ("protocol", "reply"),
    [
        ("native", call("forecast", place={"city": "Nara"}, unit="F")),
        ("react", 'Action: forecast\nAction Input: {"place": {"city": "Nara"}, "unit": "F"}'),
    ],
)
def test_typed_async_tools_with_siblings(protocol, reply, model, ask):
    write("kit/helpers.py", "DEGREES = 70")
    model.says(reply, "Warm.")
    result = ask("Weather?", "--tools-dir", tool_module(TYPED, "kit/weather.py").parent, "--protocol", protocol)
    assert result["steps"][0]["observation"] == "Nara 70F"
    assert result["sources"][0]["title"] == "Weather"


def test_a_broken_module_is_skipped_unless_it_is_named(model, cli, home):
    file = tool_module("1 / 0", home / "tools" / "broken.py")
    unnamed, named = cli("ask", "Hi"), cli("ask", "Hi", "-t", file)
    assert unnamed.code == 0
    assert named.code == 2
    for done in (unnamed, named):
        assert "broken.py, line 4" in done.err
        assert "Traceback" not in done.err
    assert "Traceback" in cli("ask", "Hi", "--debug").err


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("@tool\ndef bare(): ...", "needs a docstring"),
        ('@tool("b")\ndef a():\n    "A."\n@tool\ndef b():\n    "B."', "Two tools"),
    ],
)
def test_a_mistake_is_a_clear_error(body, cause, cli):
    done = cli("tools", "list", "--add-tool", tool_module(body))
    assert done.code == 2
    assert cause in done.err


def test_no_code_is_loaded_from_the_working_folder(model, cli):
    tool_module("raise SystemExit('loaded')", "tools/search.py")
    assert "loaded" not in cli("ask", "Hi").err


def test_a_package_offers_tools_through_an_entry_point(cli, monkeypatch):
    module = tool_module('@tool\ndef greet():\n    "Greet."\n    return "hi"', "site/greetings.py")
    write("site/greetings-1.dist-info/METADATA", "Name: greetings\nVersion: 1")
    write("site/greetings-1.dist-info/entry_points.txt", "[mrkl_agent.tools]\ngreet = greetings")
    monkeypatch.syspath_prepend(module.parent)
    assert cli("tools", "run", "greet").out == "hi\n"


def test_a_community_tool(cli):
    assert "slept" in cli("tools", "run", "community:sleep", "0").out


@pytest.mark.parametrize("name", ["config", "runtime", "args"])
def test_an_argument_that_langchain_would_take_is_refused(name, cli):
    done = cli("tools", "list", "-t", tool_module(f'@tool\ndef mine({name}: str):\n    "Mine."'))
    assert done.code == 2
    assert "Rename" in done.err


@pytest.mark.parametrize(
    ("first", "names"), [(["-t", "calculator", "--add-tool", "clock"], ["calculator", "clock"]), (["--no-tools"], [])]
)
def test_continuing_adds_to_the_tools(first, names, model, cli):
    cli("ask", "Hi", *first)
    for more in (["--add-tool", "llm-math"], []):
        cli("ask", "Hi", "-c", *more)
        assert [tool["function"]["name"] for tool in model.requests[-1]["tools"]] == [*names, "llm-math"]
