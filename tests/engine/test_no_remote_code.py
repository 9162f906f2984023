import pytest
import transformers

from agent.config.loading import load_settings
from agent.core.monitor import Monitor
from agent.models.embeddings import load_embedder
from tests.engine.support import load, network, saved


@pytest.fixture
def kernels_wanted(monkeypatch):
    """What each load asks for. Unless told not to, transformers fetches code from the hub when it runs on CUDA."""
    wanted, original = [], transformers.PreTrainedModel.from_pretrained.__func__

    def from_pretrained(kind, *arguments, **options):
        wanted.append(options.get("use_kernels", True))
        return original(kind, *arguments, **options)

    monkeypatch.setattr(transformers.PreTrainedModel, "from_pretrained", classmethod(from_pretrained))
    return wanted


@pytest.mark.parametrize("quantize", ["none", "auto"])
def test_a_model_fetches_no_kernels(quantize, kernels_wanted, tmp_path, home):
    load(saved(network("llama"), tmp_path / "tiny"), home, quantize=quantize, device="cpu")
    assert set(kernels_wanted) == {False}


def test_an_embedder_fetches_no_kernels(kernels_wanted, tmp_path):
    load_embedder(saved(network("llama"), tmp_path / "tiny"), load_settings({"device": "cpu"}), Monitor())
    assert set(kernels_wanted) == {False}
