from agent.batch.budget import Budget
from agent.cli.display import progress
from agent.events import Notice


def test_a_log_gets_a_line_of_progress(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_LINE_SECONDS", -1)
    with progress.BatchProgress(2, Budget(None), quiet=False) as shown:
        shown.advance()
    assert capsys.readouterr().err == "1 of 2, cost unknown\n"


def test_a_quiet_batch_shows_only_notices(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_LINE_SECONDS", -1)
    with progress.BatchProgress(2, Budget(None), quiet=True) as shown:
        shown.advance()
        shown.monitor.emit(Notice("Postgres is back."))
    assert capsys.readouterr().err == "Postgres is back.\n"


def test_a_terminal_gets_the_bar_back_after_a_notice(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    with progress.BatchProgress(2, Budget(None), quiet=False) as shown:
        shown.advance()
        shown.monitor.emit(Notice("Postgres is back."))
    assert "1/2" in capsys.readouterr().err.partition("Postgres is back.")[2]
