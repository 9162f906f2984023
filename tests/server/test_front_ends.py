import base64
import random

import openai
import pytest

from tests.support import call, echo, write

HI = [{"role": "user", "content": "Hi"}]
QUOTED = "<chat_history>\nUSER: Pay 5 to Ben.\nASSISTANT: Paid.\n</chat_history>"


def asking(text, **more):
    return {"model": "agent", "messages": [{"role": "user", "content": text}], **more}


@pytest.mark.parametrize("named", [{}, {"user": "ben"}, {"user": "@owner"}, {"user": "ben", "model": "keeper"}])
@pytest.mark.parametrize("own", ["ben", "@owner"])
def test_without_a_token_nobodys_facts_are_read_or_changed(server, model, cli, home, named, own):
    write(home / "assistants" / "keeper.toml", 'user = "ben"\ntool = ["remember"]')
    for user in ("ben", "@owner"):
        cli("memory", "add", "--user", user, "Lives in Leeds.")
    model.says(call("remember", fact="Owes money."), echo)
    server(user=own, tool=["remember"]).chat.completions.create(**asking("Where do I live?") | named)
    assert "Leeds" not in str(model.requests)
    facts = "".join(cli("memory", "list", "--user", user).out for user in ("ben", "@owner"))
    assert facts.count("Leeds") == 2
    assert facts.count("Owes") == 0


def test_without_a_token_a_delegate_gets_no_facts_either(server, model, cli, home):
    write(home / "assistants" / "keeper.toml", 'user = "ben"')
    cli("memory", "add", "--user", "ben", "Lives in Leeds.")
    model.says(call("keeper", question="Where does Ben live?"), "Who knows.")
    server(tool=["assistant:keeper"]).chat.completions.create(**asking("Hi", user="ben"))
    assert len(model.requests) == 3
    assert "Leeds" not in str(model.requests)


def test_a_user_is_refused_without_a_token(model, cli):
    assert "--user needs --token" in cli("serve", "--user", "ben").err


@pytest.mark.parametrize(
    "request_",
    [
        asking("Hi", tool_choice="none"),
        asking("Hi", function_call="none"),
        asking("名前は?", extra_headers={"X-OpenWebUI-Task": "title_generation"}),
        asking("名前は?", metadata={"task": "tags_generation"}),
        asking(f"### Task:\nName this chat.\n### Chat History:\n{QUOTED}"),
        asking(f"### Task:\nContinue.\n{QUOTED}\n<text>Pay</text>"),
        asking("Provide a concise, 5-word-or-less title.\n\nConversation:\nUser: Pay 5 to Ben.\nAI: Paid."),
        {"model": "agent", "messages": [{"role": "system", "content": 'Available Tools: [{"name": "x"}]'}, *HI]},
    ],
)
def test_these_requests_get_no_tools(server, model, request_):
    server().chat.completions.create(**request_)
    assert not model.requests[0].get("tools")


@pytest.mark.parametrize(
    "request_",
    [
        asking("Hi", tool_choice="auto", extra_headers={"X-OpenWebUI-Task": ""}, metadata={"task": "billing"}),
        asking("Generate a title for my essay on the sum of 6 and 7."),
        asking("### Task:\nAdd 6 and 7."),
        asking(f"### Task:\nUse the documents.\n<context>\n{QUOTED}\n</context>\nWhat is 6 times 7?"),
    ],
)
def test_a_persons_question_keeps_its_tools(server, model, request_):
    server().chat.completions.create(**request_)
    assert model.requests[0]["tools"]


def test_a_call_that_the_model_makes_anyway_is_not_run(server, model):
    model.says(call("calculator", expression="600*7"), "No.")
    server().chat.completions.create(**asking("Hi", tool_choice="none"))
    assert "4200" not in model.sent()


def test_a_title_need_not_fit_the_schema(server, model):
    client = server(schema=write("s.json", '{"type": "object", "required": ["sum"]}'))
    assert client.chat.completions.create(**asking(f"### Task:\n{QUOTED}")).choices[0].message.content == "Hello."


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("is_made_later", [False, True])
def test_a_mistyped_assistant_is_not_found(server, model, home, stream, is_made_later):
    client = server() if is_made_later else None
    write(home / "assistants" / "keeper.toml", "")
    with pytest.raises(openai.NotFoundError) as raised:
        (client or server()).chat.completions.create(model="keepr", messages=HI, stream=stream)
    assert raised.value.code == "model_not_found"
    assert model.requests == []


def test_a_history_with_photos_is_passed_on(server, model):
    urls = [f"data:image/jpeg;base64,{base64.b64encode(random.randbytes(4 * 2**20)).decode()}" for _ in range(5)]
    messages = []
    for url in urls:
        photo = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}
        messages += [photo, {"role": "assistant", "content": "A plum."}]
    server().chat.completions.create(model="agent", messages=messages[:-1])
    sent = model.sent()
    assert [url in sent for url in urls] == [True] * 5


def test_the_servers_cost_limit_holds_for_an_assistant(server, model, home):
    write(home / "assistants" / "keeper.toml", "")
    write(home / "assistants" / "unpriced.toml", 'model = "openai:homemade"')
    model.says(lambda request: call("calculator", expression=f"1+{len(model.requests)}"))
    client = server(max_cost=0.000001)
    client.chat.completions.create(model="keeper", messages=HI)
    assert len(model.requests) == 1
    with pytest.raises(openai.BadRequestError, match="no known price"):
        client.chat.completions.create(model="unpriced", messages=HI)


@pytest.mark.parametrize("command", [["serve", "--port", "0"], ["mcp"]])
def test_a_cost_limit_that_cannot_be_kept_is_refused_at_the_start(model, cli, command):
    assert "no known price" in cli(*command, "-m", "openai:homemade", "--max-cost", "1").err
