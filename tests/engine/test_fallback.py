"""A torch whose private parts are gone, or have changed."""

import pytest
import torch
from langchain_core.messages import HumanMessage

from agent.core.errors import UsageError
from agent.core.monitor import Monitor
from agent.engine import kernels, onednn
from agent.engine.hardware import choose_hardware
from agent.engine.kernels import Int4, Int8, Int8Convolution, Int8Weights, PortableInt8, int8_kernel, works
from agent.engine.weights import fingerprint_of, load_network
from tests.engine.support import load, network, saved

pytestmark = pytest.mark.skipif(int8_kernel() in (None, Int8Weights), reason="for x86 with AVX2")
C_SYMBOLS = [
    "aoti_torch_create_tensor_from_blob_v2",
    "aoti_torch_dtype_int8",
    "aoti_torch_device_type_cpu",
    "aoti_torch_layout__mkldnn",
]


class Without:
    def __init__(self, whole, hidden):
        self._whole, self._hidden = whole, hidden

    def __getattr__(self, name):
        if name == self._hidden:
            raise AttributeError(name)
        return getattr(self._whole, name)


@pytest.fixture(autouse=True)
def chosen_afresh():
    int8_kernel.cache_clear()
    yield
    int8_kernel.cache_clear()


def hide_symbol(monkeypatch, name=C_SYMBOLS[0]):
    library = Without(onednn._library(), name)
    monkeypatch.setattr(onednn, "_library", lambda: library)
    int8_kernel.cache_clear()


def test_this_torch_runs_the_fast_kernels():
    assert int8_kernel() in (Int8, Int8Convolution)
    assert works(Int4)
    assert works(Int8Weights)


@pytest.mark.parametrize("name", C_SYMBOLS)
def test_without_a_c_symbol_the_portable_kernel_is_taken(name, monkeypatch):
    hide_symbol(monkeypatch, name)
    assert int8_kernel() is PortableInt8


def test_so_it_is_without_the_binding_that_adopts_a_tensor(monkeypatch):
    monkeypatch.delattr(torch._C, "_aoti")
    assert int8_kernel() is PortableInt8


@pytest.mark.parametrize(
    ("kernel", "space", "name"),
    [
        (Int8, "mkldnn", "_nbytes"),
        (Int8, "mkldnn", "data_ptr"),
        (Int8, "mkldnn", "_get_mkldnn_serialized_md"),
        (Int8, "onednn", "qlinear_prepack"),
        (Int8, "onednn", "qlinear_pointwise"),
        (Int8Convolution, "onednn", "qconv_prepack"),
        (Int8Convolution, "onednn", "qconv_pointwise"),
    ],
)
def test_a_kernel_that_lacks_an_operator_fails_its_trial(kernel, space, name, monkeypatch):
    assert works(kernel)
    monkeypatch.setattr(torch.ops, space, Without(getattr(torch.ops, space), name))
    assert not works(kernel)


@pytest.mark.parametrize("factor", [0, 2, torch.nan])
def test_so_does_one_that_gives_wrong_numbers(factor, monkeypatch):
    multiply = Int8._multiply
    monkeypatch.setattr(Int8, "_multiply", lambda *arguments: multiply(*arguments) * factor)
    assert not works(Int8)


def test_the_portable_kernel_is_right_without_bf16(monkeypatch):
    monkeypatch.setattr(kernels, "NATIVE_BF16", False)
    torch.manual_seed(0)
    weight, hidden = torch.randn(600, 256), torch.randn(5, 256)
    exact = hidden @ weight.T
    assert (PortableInt8(PortableInt8.prepare(weight))(hidden) - exact).norm() < 0.01 * exact.norm()


def test_the_fallback_has_its_own_cached_weights_and_says_that_it_is_slower(tmp_path, monkeypatch):
    network("llama").save_pretrained(tmp_path)
    hardware, events = choose_hardware("cpu", "auto"), []
    load_network(tmp_path, hardware, tmp_path / "cache", fingerprint_of(tmp_path, hardware), Monitor())
    hide_symbol(monkeypatch)
    load_network(tmp_path, hardware, tmp_path / "cache", fingerprint_of(tmp_path, hardware), Monitor(events.append))
    assert len(list((tmp_path / "cache").iterdir())) == 2
    assert "can't run the fast int8 kernel" in events[0].text


def test_the_small_model_scores_on_the_fallback_as_it_does_unrounded(small_model, tmp_path, monkeypatch):
    def scores(quantize):
        chat = load(small_model, tmp_path, device="cpu", quantize=quantize)
        prompt = chat.local.template.tokens([HumanMessage("What is the capital of France?")])
        with chat.local.readers.lend("other", prompt) as reader:
            return reader.logits(prompt, len(prompt), Monitor()).log_softmax(-1)

    hide_symbol(monkeypatch)
    exact, rounded = scores("none"), scores("auto")
    divergence = (exact.exp() * (exact - rounded)).sum(-1).mean()
    assert 0 < divergence < 0.02


def test_without_the_int4_kernel_asking_for_it_is_an_error_with_a_remedy(tmp_path, monkeypatch):
    monkeypatch.delattr(torch, "_weight_int4pack_mm_for_cpu")
    with pytest.raises(UsageError, match="Leave out --quantize int4"):
        load(saved(network("llama"), tmp_path), tmp_path / "home", device="cpu", quantize="int4")
