import os
import subprocess
import sys
import zipfile

from tests.support import ROOT, call, finish, start, write


def test_help_loads_no_heavy_library():
    code = "import sys, agent.cli.main; print({'langchain_core', 'pydantic', 'rich'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_completion():
    asked = {"_AGENT_COMPLETE": "bash_complete", "COMP_WORDS": "agent ses", "COMP_CWORD": "1"}
    assert finish(start(env=os.environ | asked)).out == "plain,sessions\n"


def test_doctor_shows_origins_masks_keys_and_names_problems(cli, home):
    write(".env", "OPENAI_API_KEY=sk-0123456789abcdefghijklmnop")
    write(home / "tools" / "broken.py", "def")
    done = cli("doctor")
    assert done.code == 1
    assert "…mnop (.env)" in done.out
    assert "0123" not in done.out
    assert "broken.py, line 1" in done.out


def test_a_missing_extra_names_the_install_command(cli, monkeypatch):
    monkeypatch.setattr("agent.core.errors.find_spec", lambda name: None)
    done = cli("serve")
    assert done.code == 2
    assert 'pip install "mrkl-agent[serve]"' in done.err


def test_the_wheel_carries_its_prompts_and_tools(model, tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    write(tmp_path / "site/agent/bundled/prompts/context.txt", "From the wheel.")
    assert finish(start("ask", "Hi", env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})).out == "Hello.\n"
    assert "From the wheel." in model.sent()
    assert model.requests[0]["tools"]
    assert (tmp_path / "site/agent/py.typed").exists()


def test_make_passes_the_question_as_text(tmp_path):
    write(tmp_path / "agent", '#!/bin/sh\nprintf %s "$3"').chmod(0o700)
    question = """it's "$HOME" `echo no` $(shell echo no) 5% # 日本"""
    command = ["make", "-sC", ROOT, "run", "PYTHON=true", f"BIN={tmp_path}", f"Q={question}"]
    assert subprocess.check_output(command, encoding="utf-8") == question


def test_that_search_is_off_is_said_once_and_then_only_when_it_is_wanted(model, cli):
    assert "search is off" in cli("ask", "Hi").err
    assert "search is off" not in cli("ask", "Hi").err
    model.says(call("search", query="plums"), "I can't search.")
    assert "search is off" in cli("ask", "Hi").err
