import subprocess
import sys

from tests.engine.support import network, saved

PROGRAM = """
import sys
from functools import partial
from pathlib import Path

for name in ("langchain_core", "agent.config", "agent.messages", "agent.models"):
    sys.modules[name] = None

from agent.core.monitor import Monitor
from agent.engine.decode import Decoding, decode
from agent.engine.disk import TensorCache
from agent.engine.loaded import LoadOptions, shared_model
from agent.engine.reader import Reader

folder = Path(sys.argv[1])
model = shared_model(LoadOptions("tiny", folder, folder / "weights", device="cpu"), Monitor())
logits = partial(Reader(model.network, TensorCache(folder / "prefixes", 0)).logits, monitor=Monitor())
how = Decoding(model.end_tokens, model.vocabulary.matcher('start: "yes" | "no"'))
print(model.decode(list(decode(logits, model.encode("Well?"), how))))
"""


def test_the_engine_writes_under_a_grammar_without_the_rest_of_the_agent(tmp_path):
    saved(network("llama"), tmp_path)
    assert subprocess.check_output([sys.executable, "-c", PROGRAM, tmp_path], text=True).strip() in ("yes", "no")
