"""The memory split and the start order. NVML is faked here, and real in test_on_gpu.py."""

import logging
from types import SimpleNamespace

import pynvml
import pytest
import torch

from engine_checks import MODEL
from trimetric import ModelError, close_engine, get_engine
from trimetric.cache import Cache
from trimetric.cli import main
from trimetric.engines import engine as engine_module
from trimetric.engines import gpu
from trimetric.engines.memory import check_utilization, max_utilization, min_utilization
from trimetric.engines.transformers_generator import _dtype
from trimetric.models.backends import TorchBackend
from trimetric.models.networks import Network
from trimetric.pipeline.scorer.word_scores import score_pieces


@pytest.fixture
def nvml(monkeypatch):
    devices = {0: 16e9, 1: 24e9, "GPU-abc": 40e9, "MIG-def": 10e9}
    state = SimpleNamespace(free=0.5, names={})

    def handle(key):
        if key not in devices:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_FOUND)
        return key

    fakes = {
        "nvmlInit": lambda: None,
        "nvmlShutdown": lambda: None,
        "nvmlDeviceGetHandleByIndex": handle,
        "nvmlDeviceGetHandleByUUID": handle,
        "nvmlDeviceGetName": lambda key: state.names.get(key, "card"),
        "nvmlDeviceGetCount": lambda: 2,
        "nvmlDeviceGetMemoryInfo": lambda key: SimpleNamespace(total=devices[key], free=int(state.free * devices[key])),
    }
    for name, fake in fakes.items():
        monkeypatch.setattr(pynvml, name, fake)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return state


def test_the_papers_bounds():
    assert (round(max_utilization(16), 2), min_utilization(16, 5.5)) == (0.84, 0.5625)


@pytest.mark.parametrize(
    ("utilization", "warning"), [(0.5, ""), (0.55, ""), (0.8, ""), (0.85, "may not fit"), (0.45, "wait")]
)
def test_a_setting_outside_the_safe_range_is_explained(utilization, warning, caplog):
    with caplog.at_level(logging.WARNING):
        check_utilization(utilization, total=16, weights=5.5, one_window=1.1)
    assert warning in caplog.text
    assert ("0.56 to 0.84" in caplog.text) == bool(warning)


def test_a_setting_that_cannot_start_is_refused():
    with pytest.raises(ValueError, match=r"needs 5\.5 for weights"):
        check_utilization(0.4, total=16, weights=5.5, one_window=1.1)


@pytest.mark.parametrize(
    ("visible", "total"), [("1,0", 24e9), ("GPU-abc", 40e9), ("MIG-def", 10e9), ("", None), ("-1", None), ("7", None)]
)
def test_nvml_honours_cuda_visible_devices(nvml, monkeypatch, visible, total):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert getattr(gpu.memory(), "total", None) == total


def test_among_unlike_cards_an_index_counts_only_in_the_order_of_their_slots(nvml, monkeypatch):
    nvml.names[1] = "a faster card"
    monkeypatch.delenv("CUDA_DEVICE_ORDER", raising=False)
    assert gpu.memory() is None
    monkeypatch.setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    assert gpu.memory().total == 16e9


@pytest.mark.parametrize(
    ("family", "has_bfloat16", "dtype"),
    [("llama", True, "bfloat16"), ("llama", False, "float16"), ("gemma3_text", False, "float32")],
)
def test_half_precision_suits_the_card_and_the_model(family, has_bfloat16, dtype, monkeypatch):
    monkeypatch.setattr(gpu, "has_gpu", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: has_bfloat16)
    assert _dtype(SimpleNamespace(model_type=family, dtype=torch.bfloat16)) == dtype


def test_doctor(nvml, capsys):
    assert main(["doctor", "--profile", "cpu"]) == 0
    output = capsys.readouterr().out
    assert "engine 8.8 GB (weights 5.5, KV cache 3.3), encoder 2.5 GB, headroom 4.7 GB" in output
    assert "0.56 to 0.84" in output
    assert "cpu, because it was asked for" in output


@pytest.fixture
def watched(tiny_encoder, monkeypatch):
    """An encoder that says when it moves, and an engine that says when it starts."""
    close_engine()
    events, network = [], Network("encoder", str(tiny_encoder))
    backend = TorchBackend(network, "cpu")
    backend._device = "gpu"
    move = network.to
    monkeypatch.setattr(network, "to", lambda device: (events.append(f"encoder to {device}"), move("cpu"))[1])
    real = engine_module.TransformersGenerator
    monkeypatch.setattr(engine_module, "TransformersGenerator", lambda model: (events.append("engine"), real(model))[1])
    yield backend, events
    close_engine()


def test_the_encoder_starts_a_declared_engine_first(watched):
    backend, events = watched
    get_engine(MODEL, backend="transformers")
    backend.place()
    assert events[-2:] == ["engine", "encoder to gpu"]
    assert events.count("encoder to gpu") == 1


def test_an_encoder_that_came_first_gives_way_and_returns(watched):
    backend, events = watched
    backend.place()
    get_engine(MODEL, backend="transformers").start()
    backend.place()
    assert events == ["encoder to gpu", "encoder to cpu", "engine", "encoder to gpu"]


def test_live_headroom_gates_the_encoder(watched, nvml):
    backend, events = watched
    nvml.free = 0.001
    with pytest.raises(ModelError, match="15 MiB of GPU memory"):
        score_pieces(backend, ["Some text."], Cache())
    assert not events
