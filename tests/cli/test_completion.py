from tests.support import AGENT


def test_tab_completes_a_commands_argument(model, in_a_terminal):
    terminal = in_a_terminal(*AGENT, "chat")
    terminal.expect_exact("\x1b[?2004h")  # the prompt has taken the keyboard
    terminal.send("/memory win\t")
    terminal.expect_exact("dow")
    terminal.send("\r")
    assert terminal.expect(["Memory: window", "Error"]) == 0
