"""The options of a local engine. vLLM itself is not started here; tests/real_vllm does that."""

import gc
import os
import random
import shutil
import threading
import weakref

import pytest
from transformers import AutoConfig, AutoTokenizer

import samples
from engine_checks import MODEL, TOOL_TEMPLATE
from trimetric import Compressor, EngineError, close_engine, get_engine
from trimetric.engines import gpu, vllm_generator
from trimetric.engines.environment import changes_undone
from trimetric.engines.interface import EngineSpec
from trimetric.engines.local_model import LocalModel
from trimetric.text.fast_encoder import FastEncoder

SECRET = "my-own-test-secret"
HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture
def arguments(tmp_path, monkeypatch):
    """This gives vLLM's arguments for 20 GB of weights on a 16 GB card."""
    AutoConfig.from_pretrained(MODEL).save_pretrained(tmp_path)
    with (tmp_path / "model.safetensors").open("wb") as weights:
        weights.truncate(20 * 10**9)  # a sparse file
    monkeypatch.setattr(gpu, "memory", lambda: gpu.Memory("card", 16 * 10**9, 16 * 10**9))
    yield lambda **options: vllm_generator._arguments(LocalModel(EngineSpec(str(tmp_path), "vllm", options=options)))
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize("option", [{"tensor_parallel_size": 4}, {"quantization": "fp8"}, {"cpu_offload_gb": 14}])
def test_weights_that_are_split_or_shrunk_are_not_refused(arguments, option):
    assert option.items() <= arguments(**option).items()
    with pytest.raises(ValueError, match=r"needs 20\.0 for weights"):
        arguments()


def test_max_model_len_is_the_window(arguments):
    given = arguments(max_model_len=32_000, tensor_parallel_size=4, tool_call_parser="hermes")
    assert (given["max_model_len"], "tool_call_parser" in given) == (32_000, False)
    assert LocalModel(EngineSpec(MODEL, "vllm", options={"max_model_len": 300})).window == 300


def test_the_tokenizer_is_the_one_that_the_options_name(tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tokenizer.chat_template = "{{ messages[0].content }}"
    tokenizer.save_pretrained(tmp_path)
    assert LocalModel(EngineSpec(MODEL, "vllm", options={"tokenizer": str(tmp_path)})).count_messages(HELLO) == 1
    absent = {"revision": "0" * 40, "local_files_only": True}
    with pytest.raises(OSError, match="cache"):
        LocalModel(EngineSpec(MODEL, "vllm", options=absent)).count_messages(HELLO)


def test_a_template_that_knows_no_tools_still_shows_schemas_and_calls():
    call = {"id": "1", "type": "function", "function": {"name": "lookup", "arguments": '{"order": "B-41"}'}}
    tool = {"type": "function", "function": {"name": "lookup", "description": "Find an order."}}
    messages = [*HELLO, {"role": "assistant", "content": "", "tool_calls": [call]}]
    prompt = LocalModel(EngineSpec(MODEL, "vllm")).render(messages, [tool])
    assert "Find an order." in prompt
    assert "B-41" in prompt
    assert messages[0]["content"] == "Hello"


def test_a_hub_token_is_in_no_error_and_does_not_outlive_its_engine(tmp_path):
    close_engine()
    for kind in (AutoConfig, AutoTokenizer):
        kind.from_pretrained(MODEL).save_pretrained(tmp_path)
    engine = get_engine(str(tmp_path), backend="transformers", options={"token": SECRET})
    Compressor(engine=engine, max_tokens=5, profile="lexical").compress("Otters sleep afloat. The fee is $3.")
    get_engine(MODEL, backend="transformers").start()
    with pytest.raises(EngineError, match="'token'") as raised:
        engine.start()
    assert SECRET not in str(raised.value)
    spec = weakref.ref(engine.spec)
    del engine, raised
    close_engine()
    gc.collect()
    assert spec() is None


def test_only_the_starting_threads_changes_to_the_environment_are_undone(monkeypatch):
    for name in ("CHANGED", "REMOVED", "THEIRS"):
        monkeypatch.setenv(name, "before")
    with changes_undone():
        os.environ.update(CHANGED="ours", ADDED="ours")
        del os.environ["REMOVED"]
        other = threading.Thread(target=os.environ.update, kwargs={"THEIRS": "after"})
        other.start()
        other.join()
    assert [os.environ.get(name) for name in ("CHANGED", "REMOVED", "ADDED", "THEIRS")] == [
        "before",
        "before",
        None,
        "after",
    ]


@pytest.mark.parametrize(("name", "is_sped_up"), [("openai-community/gpt2", True), (MODEL, False)])
def test_an_engine_counts_what_its_tokenizer_encodes(name, is_sped_up):
    model = LocalModel(EngineSpec(name, "vllm", options={"chat_template": TOOL_TEMPLATE}))
    text = samples.mixed_document(random.Random(0)) + " <|endoftext|> Half of a pair \ud83d"
    messages = [{"role": "user", "content": text}]
    assert model.count(text) == len(model.encode(text))
    assert model.count_messages(messages) == len(model.prompt_ids(messages))
    assert isinstance(getattr(model.count, "__self__", None), FastEncoder) == is_sped_up
