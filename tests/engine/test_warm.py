import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from agent import Agent
from agent.compat import get_session_history
from agent.config.loading import load_settings
from agent.config.paths import prefix_cache, private_folder, warm_sockets
from agent.core.errors import AgentError, Cancelled, UsageError
from agent.core.monitor import Monitor
from agent.engine.link import ask_each
from agent.engine.remote import Remote
from agent.events import Notice, Progress
from agent.models.backend import Backend
from agent.models.local.opening import open_model
from agent.models.provider import Models
from agent.store import Store
from tests.support import ROOT, finish, start, wait_until, write

pytestmark = pytest.mark.block_network(allowed_hosts=["127.0.0.1", r"/.*\.socket$"])
STANDIN = "standin:Model"


@pytest.fixture(autouse=True)
def sockets(home, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{ROOT}:{ROOT}/tests/engine")
    monkeypatch.syspath_prepend(ROOT / "tests" / "engine")
    yield warm_sockets(home)
    ask_each(warm_sockets(home), "stop")


@pytest.fixture
def folder(tmp_path):
    for name in ("config.json", "model.safetensors", "tokenizer.json"):
        write(tmp_path / "model" / name, "")
    return tmp_path / "model"


@pytest.fixture
def remote(sockets, home, folder):
    def made(idle=60, maker=STANDIN, **options):
        return Remote(private_folder(sockets), prefix_cache(home), idle, maker, str(folder), options)

    return made


@pytest.fixture
def standin_settings(folder, monkeypatch):
    monkeypatch.setattr("agent.models.local.opening._MODEL", STANDIN)
    monkeypatch.setattr("agent.models.local.opening._EMBEDDER", STANDIN)
    monkeypatch.setattr("agent.models.local.opening._options", lambda settings: {})
    return load_settings({"model": f"hf:{folder}", "keep_warm_minutes": 1})


def pids(sockets):
    return [status["pid"] for status in ask_each(sockets, "status") if status]


def ends(pid):
    wait_until(lambda: not psutil.pid_exists(pid), 20)
    return True


def test_those_that_start_at_once_and_later_share_one_process(remote):
    with ThreadPoolExecutor(4) as pool:
        together = set(pool.map(lambda _: remote().pid(), range(4)))
    assert together == {remote().pid()}


def test_progress_reaches_the_first_and_warnings_reach_each(remote):
    first, second = [], []
    remote().open(Monitor(first.append))
    remote().open(Monitor(second.append))
    assert first == [Progress("Starting torch"), Progress("Loading", 1, 2), Notice("It is rounded.")]
    assert second == [Notice("It is rounded.")]


def test_a_model_that_fails_to_load_says_why_and_leaves_no_process(remote, sockets):
    with pytest.raises(UsageError, match="No such GPU"):
        remote(mood="broken").pid()
    wait_until(lambda: not pids(sockets), 20)


@pytest.mark.parametrize("error", [KeyError, SystemExit])
def test_an_unforeseen_error_brings_its_traceback_and_the_next_command_gets_another_process(error, remote):
    model = remote()
    pid = model.pid()
    with pytest.raises(RuntimeError, match=f"{error.__name__}: .?layer") as raised:
        model.fail(error)
    assert "standin.py" in raised.value.__notes__[0]
    model.release()
    assert ends(pid)


def test_a_failed_import_says_why(remote):
    with pytest.raises(RuntimeError, match="No module named 'missing'"):
        remote(maker="missing:Model").pid()


def test_ctrl_c_while_it_loads_ends_it(remote, sockets):
    monitor = Monitor(lambda event: isinstance(event, Notice) and monitor.cancel())
    with pytest.raises(Cancelled):
        remote(mood="slow").open(monitor)
    wait_until(lambda: not pids(sockets), 20)


def test_a_stream_makes_only_what_is_taken_and_is_closed_before_the_next_call(remote):
    model = remote()
    with closing(model.count(monitor=Monitor())) as numbers:
        assert [next(numbers), next(numbers)] == [0, 1]
    assert model.heard() == [0, 1, "closed"]


def test_the_work_of_a_killed_client_stops(remote, sockets, home, folder):
    model = remote()
    code = f"""from pathlib import Path
from agent.engine.remote import Remote
folders = Path({str(sockets)!r}), Path({str(prefix_cache(home))!r})
Remote(*folders, 60, {STANDIN!r}, {str(folder)!r}, {{}}).work(monitor=None)"""
    with subprocess.Popen([sys.executable, "-c", code], cwd=ROOT) as client:
        wait_until(model.heard, 20)
        client.kill()
    wait_until(lambda: model.heard() == ["started", "stopped"], 20)


def test_after_a_kill_the_reply_fails_and_the_next_call_starts_another(remote):
    model = remote()
    pid, numbers = model.pid(), model.count(monitor=Monitor())
    os.kill(pid, signal.SIGKILL)
    assert ends(pid)
    with pytest.raises(AgentError, match="has ended"):
        next(numbers)
    assert model.pid() != pid


def test_it_stays_while_it_is_held_and_ends_when_idle(remote, sockets):
    model = remote(idle=0.01)
    pid = model.pid()
    assert pids(sockets) == [pid]
    model.release()
    assert ends(pid)
    assert [file.name for file in sockets.iterdir()] == ["starting"]


def test_it_ends_with_its_home_and_a_running_command_starts_another(remote, home):
    model = remote()
    pid = model.pid()
    shutil.rmtree(home)
    assert ends(pid)
    assert model.pid() != pid


@pytest.mark.parametrize("change", ["option", "file", "variable", "code", "package"])
def test_a_change_replaces_it(change, remote, folder, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(write(tmp_path / "site" / "library" / "__init__.py", "").parents[1])
    monkeypatch.setattr("agent.engine.remote.EXTRAS", {"local": ["library"]})
    pid = remote().pid()
    if change == "package":
        write(tmp_path / "site" / "another" / "__init__.py", "")
    if change == "file":
        write(folder / "chat_template.jinja", "")
    if change == "variable":
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7")
    if change == "code":
        monkeypatch.setattr("agent.engine.remote.PACKAGE", ROOT / "agent" / "engine")
    assert remote(**{"mood": "other"} if change == "option" else {}).pid() != pid
    assert ends(pid)


def test_one_that_is_replaced_first_serves_its_command_to_the_end(remote, monkeypatch):
    old = remote()
    pid, numbers = old.pid(), old.count(monitor=Monitor())
    with monkeypatch.context() as another_command:
        another_command.setattr("agent.engine.remote._holds", {})
        remote(mood="other").pid()
    assert list(numbers) == list(range(1000))
    old.release()
    assert ends(pid)


def test_two_models_of_one_command_both_stay(remote, sockets):
    models = remote(), remote(mood="other")
    both = {model.pid() for model in models}
    for model in models:
        model.release()
    assert set(pids(sockets)) == both


def test_one_that_was_started_early_is_let_go_if_another_is_opened(remote, sockets):
    pid = remote().pid()
    remote().start()
    remote(mood="other").pid()
    assert ends(pid)


def test_one_that_is_stuck_does_not_keep_another_from_loading(remote, monkeypatch):
    monkeypatch.setattr("agent.engine.link._PATIENCE_SECONDS", 0.1)
    stuck = psutil.Process(remote().pid())
    stuck.suspend()
    try:
        assert remote(mood="other").pid() != stuck.pid
    finally:
        stuck.resume()
    assert ends(stuck.pid)


@pytest.mark.parametrize("route", ["terminal", "store", "history"])
def test_removing_a_session_empties_its_caches_and_ends_it_once_it_is_free(route, standin_settings, home, cli):
    warm, history = open_model(standin_settings, Monitor()), get_session_history("private")
    for _ in range(2):
        pid, _ = warm.pid(), next(warm.count(monitor=Monitor()))
        history.add_user_message("Hi")
        if route == "terminal":
            cli("sessions", "rm", "private")
        if route == "store":  # as the page does
            with closing(Store(home)) as store:
                store.remove(["private"])
        if route == "history":
            history.clear()
        assert warm.heard() == []
    warm.release()
    assert ends(pid)


def test_one_that_is_idle_ends_when_a_session_is_removed(remote, cli):
    pid = remote().pid()
    get_session_history("private").add_user_message("Hi")
    cli("sessions", "rm", "private")
    assert ends(pid)


def test_agent_models_shows_it_and_stops_it(remote, folder, cli, monkeypatch):
    pid = remote().pid()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{closed.getsockname()[1]}")
        row = json.loads(cli("models", "--json").out.splitlines()[-1])
    assert (row["model"], row["pid"]) == (f"hf:{folder}", pid)
    assert "Stopped" in cli("models", "stop").err
    assert ends(pid)
    assert "No model" in cli("models", "stop").err


def test_it_has_no_key_and_nothing_of_the_command(remote, sockets, monkeypatch):
    for name in ("HF_TOKEN", "OPENAI_API_KEY", "SHOP"):
        monkeypatch.setenv(name, "correct-horse")
    private_folder(sockets).chmod(0o777)
    model = remote()
    assert "correct-horse" not in model.environment().values()
    assert psutil.Process(model.pid()).cwd() == "/"
    assert os.getsid(model.pid()) == model.pid()
    assert sockets.stat().st_mode & 0o777 == 0o700


def test_it_stays_offline_with_its_command(remote, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert remote().environment()["HF_HUB_OFFLINE"] == "1"


def test_it_ends_if_its_folder_is_opened_to_others(remote, sockets):
    model = remote()
    pid = model.pid()
    sockets.chmod(0o777)
    assert ends(pid)


def test_another_users_socket_is_not_asked(remote, sockets, monkeypatch):
    remote().pid()
    with monkeypatch.context() as as_another_user:
        as_another_user.setattr("os.geteuid", lambda: os.getuid() + 1)
        assert pids(sockets) == []


def test_a_home_may_be_too_long_for_a_socket(tmp_path, folder):
    sockets = private_folder(tmp_path / ("長い名前" * 15))
    model = Remote(sockets, tmp_path / "marks", 0, STANDIN, str(folder), {})
    assert model.pid() in pids(sockets)


def test_a_program_keeps_the_model_in_process_unless_it_asks(standin_settings, folder, sockets):
    assert open_model(Agent(f"hf:{folder}").settings, Monitor()).pid() == os.getpid()
    assert open_model(Agent(f"hf:{folder}", keep_warm_minutes=1).settings, Monitor()).pid() in pids(sockets)


def test_changing_model_lets_go_of_the_warm_one(remote, model):
    warm, settings = remote(idle=0), load_settings()
    pid, models = warm.pid(), Models(settings, Backend(None, "warm", release=warm.release))
    models.under(settings.model_copy(update={"model": "openai:other"}))
    assert ends(pid)


def test_closing_lets_go_of_a_warm_embedder(standin_settings, sockets):
    models = Models(standin_settings)
    models.embedder(standin_settings.model, Monitor())
    models.close()
    wait_until(lambda: ask_each(sockets, "status")[0]["seconds_left"], 20)


@pytest.mark.parametrize("lacking", ["socket", "process"])
def test_where_it_cannot_be_kept_warm_it_runs_in_process_and_says_so(lacking, standin_settings, sockets, monkeypatch):
    if lacking == "socket":
        write(sockets, "A file is in the way.")
    if lacking == "process":
        monkeypatch.setattr("sys.executable", shutil.which("false"))
    said = []
    model = open_model(standin_settings, Monitor(said.append))
    assert model.pid() == os.getpid()
    assert "can't be kept warm" in said[0].text


def test_commands_share_a_real_model_import_no_torch_and_answer_as_in_process(tmp_path, home, sockets, monkeypatch):
    from tests.engine.support import network, saved

    name = saved(network("llama"), tmp_path / "tiny", template=None)  # a base model, whose prompt is the command's
    write(home / "prompts" / "base_model.txt", "{{ turns[-1].content }}")
    with Agent(name, [], max_tokens=12, device="cpu") as agent:
        in_process = agent.ask("空は？").answer
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    command = ["ask", "--json", "-m", name, "--no-tools", "--max-tokens", 12, "--device", "cpu", "空は？"]
    first, kept = finish(start(*command)), pids(sockets)
    second = finish(start(*command))
    assert first.json["answer"] == second.json["answer"] == in_process
    assert pids(sockets) == kept != []
    assert not any(line.endswith((" torch", " transformers")) for line in (first.err + second.err).splitlines())
