import json

import pytest

from tests.support import call, failure, finish, start, tool_module

OVERFLOWS = [
    failure(400, "This model's maximum context length is 4096 tokens.", type="BadRequestError"),
    failure(400, "the request exceeds the available context size", type="exceed_context_size_error"),
    failure(400, "Too long.", code="context_length_exceeded"),
    failure(422, "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096"),
    failure(400, "Range of input length should be [1, 30720]"),
    failure(413, "Request too large"),
]


@pytest.mark.parametrize(
    "fault",
    [
        failure(429, "Slow down", {"Retry-After": "0"}),
        failure(504, "The request took too long"),
        failure(503, "Busy: token limit reached"),
        "",
        {"text": "you owe 12", "finish": None},
    ],
)
def test_what_is_transient_is_retried(fault, model, cli):
    model.says(fault, "you owe 12345")
    done = cli("ask", "How much?")
    assert done.out == "you owe 12345\n"
    assert "Retrying" in done.err


def test_retry_after_is_obeyed(model, cli, monkeypatch):
    waits = []
    monkeypatch.setattr("agent.core.monitor.Monitor.sleep", lambda monitor, seconds: waits.append(seconds))
    model.says(failure(429, "Slow down", {"Retry-After": "17"}), "Fine.")
    cli("ask", "Hi")
    assert waits == [17]


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        (failure(401, "Incorrect API key", code="invalid_api_key"), "OPENAI_API_KEY"),
        (failure(429, "Quota", type="insufficient_quota"), "Add credit"),
        (failure(404, "The model does not exist", code="model_not_found"), "-m"),
        ({"text": "Well", "finish": "content_filter"}, "Reword"),
    ],
)
def test_what_is_fatal_is_one_line_and_is_not_retried(fault, remedy, model, cli):
    model.says(fault)
    done = cli("ask", "Hi", "--no-tools")
    assert done.code == 1
    assert done.out == ""
    assert len(model.requests) == 1
    assert done.err.count("\n") == 1
    assert remedy in done.err


def test_a_refused_parameter_is_dropped(model, ask):
    model.says(lambda request: failure(400, "Unsupported: temperature") if "temperature" in request else "Fine.")
    assert ask("Hi", "--temperature", "0")["answer"] == "Fine."


@pytest.mark.parametrize("overflow", OVERFLOWS)
def test_observations_shrink_until_the_server_accepts(overflow, model, ask):
    file = tool_module('@tool\ndef dump() -> str:\n    "Dump."\n    return "word " * 99999')
    model.says(call("dump"), lambda request: overflow if len(json.dumps(request["messages"])) > 2000 else "Fits.")
    result = ask("Dump", "-t", file)
    assert result["answer"] == "Fits."
    assert "characters cut" in result["steps"][0]["observation"]
    model.says(overflow)
    assert "question alone is too long" in ask("Hi")["error"]


def test_a_cut_answer_is_a_limit_and_half_a_call_is_not_run(model, cli):
    model.says({"text": "you owe 12", "finish": "length"})
    done = cli("ask", "How much?")
    assert done.code == 3
    assert done.out == "you owe 12\n"
    assert "length limit" in done.err
    model.says({"calls": [("calculator", '{"expression": "12')]}, "Sorry.")
    assert cli("ask", "Sum", "--json").json["steps"][0]["error"]


@pytest.mark.parametrize(
    ("made", "said"),
    [
        (call("flaky", how="raise"), "KeyError"),
        (call("flaky", how="refuse"), "Out of stock"),
        (call("flaky", how="exit"), "SystemExit"),
        (call("flaky", why="x"), "Wrong arguments"),
        (call("nothing"), "no tool called nothing"),
    ],
)
def test_a_failed_call_is_an_observation(made, said, model, ask):
    body = 'raise {"raise": KeyError(1), "refuse": ToolError("Out of stock"), "exit": SystemExit(4)}[how]'
    model.says(made, "Sorry.")
    result = ask("Go", "-t", tool_module(f'@tool\ndef flaky(how: str) -> str:\n    "Fail."\n    {body}'))
    assert result["status"] == "answered"
    assert result["steps"][0]["error"]
    assert said in result["steps"][0]["observation"]


def test_a_hung_and_noisy_tool_spoils_neither_stdout_nor_the_exit(model):
    body = 'print("noise"); os.system("echo noise"); time.sleep(9999)'
    model.says(call("hang"), "Gave up.")
    done = finish(start("ask", "Go", "-t", tool_module(f'@tool(timeout=0.5)\ndef hang():\n    "Hang."\n    {body}')))
    assert done.code == 0
    assert done.out == "Gave up.\n"
    assert "timed out" in done.err


@pytest.mark.parametrize("flags", [[], ["--yes"]])
def test_confirmation_is_refused_without_a_terminal(flags, model, ask):
    model.says(call("wipe"), "Done.")
    result = ask("Go", "-t", tool_module('@tool(confirm=True)\ndef wipe():\n    "Wipe."\n    return "wiped"'), *flags)
    assert (result["steps"][0]["observation"] == "wiped") == bool(flags)


@pytest.mark.parametrize(("cycle", "run"), [(["1+1"], 1), (["1+1", "2+2"], 3)])
def test_going_round_in_circles_ends_the_run(cycle, run, model, ask):
    model.says(*[call("calculator", expression=expression) for expression in cycle * 9])
    result = ask("Loop")
    assert result["status"] == "limit"
    assert "repeating" in result["error"]
    assert sum(not step["error"] for step in result["steps"]) == run


def test_a_repeatable_tool_can_be_polled(model, ask):
    model.says(*[call("poll")] * 5, "Ready.")
    result = ask("Wait", "-t", tool_module('@tool(repeatable=True)\ndef poll():\n    "Poll."\n    return "no"'))
    assert result["answer"] == "Ready."
    assert [step["error"] for step in result["steps"]] == [False] * 5


@pytest.mark.parametrize("limit", [["--max-steps", "1"], ["--max-cost", "0.000001"]])
def test_a_limit_gives_what_is_known_and_no_markup(limit, model, cli):
    model.says(*[f"Action: calculator\nAction Input: {n} * 7" for n in range(6, 12)])
    done = cli("ask", "Go on", "--protocol", "react", *limit)
    assert done.code == 3
    assert "6 * 7 = 42" in done.out
    assert "Action" not in done.out


def test_the_timeout_ends_a_run_that_is_blocked(model, ask):
    model.says(call("slow"))
    file = tool_module('@tool\ndef slow():\n    "Wait."\n    time.sleep(30)')
    assert "--timeout" in ask("Go", "-t", file, "--timeout", "0.3")["error"]


def test_an_unknown_price_is_null(model, ask):
    assert ask("Hi", "-m", "openai:home-made")["usage"]["cost_usd"] is None


@pytest.mark.parametrize(
    ("text", "cause"), [("x" * 4_000_001, "over 4,000,000"), ("a\0b\0", "UTF-8")], ids=["big", "16"]
)
def test_bad_piped_text_is_refused(text, cause, model, cli):
    done = cli("ask", stdin=text)
    assert done.code == 2
    assert model.requests == []
    assert cause in done.err


@pytest.mark.parametrize(
    ("name", "refusal"),
    [("stream", "'stream' does not support true with this model"), ("max_tokens", "max_tokens is too large: 99999")],
)
def test_goes_on_without_streaming_or_a_limit_that_is_refused(name, refusal, model, ask):
    model.says(lambda request: failure(400, refusal) if request.get(name) else "Fine.")
    assert ask("Hi", "--max-tokens", "99999")["answer"] == "Fine."


@pytest.mark.parametrize(
    ("value", "observation"), [(["a", "b"], "a\nb"), ([{"type": "file", "name": "a"}], '{"type": "file", "name": "a"}')]
)
def test_a_list_from_a_tool_arrives_whole(value, observation, cli):
    file = tool_module(f'@tool\ndef listing():\n    "List."\n    return {value!r}')
    assert cli("tools", "run", "listing", "-t", file).out == f"{observation}\n"
