"""Starting the run of a replay."""

from agent.loop.options import RunOptions
from agent.loop.run import Run
from agent.loop.runner import Runner
from agent.recording.replay import Replay


def run_of_replay(replay: Replay) -> Run:
    runner = Runner(replay.settings, replay.tools, replay.backend, store=replay.store, executor=replay.executor)
    runner.take_notices()  # they are about this machine's set-up, and not the recording's
    return runner.run(replay.record, RunOptions(history=[], asks_for_evidence=replay.asks_for_evidence))
