"""What only a CUDA device can show. The models have random weights, so nothing is downloaded."""

import numpy as np
import pytest
import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer, LlamaConfig, LlamaForCausalLM, XLMRobertaConfig

import samples
from trimetric import Compressor, close_engine, get_engine
from trimetric.cache import Cache
from trimetric.cli import main
from trimetric.engines import gpu
from trimetric.engines.interface import Sampling
from trimetric.evaluation.timing import milliseconds
from trimetric.models.backends import TorchBackend
from trimetric.models.networks import Network
from trimetric.pipeline.scorer.word_scores import score_pieces

pytestmark = pytest.mark.gpu


@pytest.fixture
def tiny_reader(tiny_encoder, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(tiny_encoder)
    tokenizer.chat_template = "{% for message in messages %}{{ message.content }} {% endfor %}"
    tokenizer.save_pretrained(tmp_path)
    shape = {"hidden_size": 256, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 512}
    LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), eos_token_id=None, **shape)).save_pretrained(tmp_path)
    yield str(tmp_path)
    close_engine()


def test_doctor_names_the_card(capsys):
    assert main(["doctor"]) == 0
    assert torch.cuda.get_device_name() in capsys.readouterr().out


def test_scores_agree_with_the_cpus_whatever_else_is_in_the_batch(tiny_encoder):
    texts = samples.passages(20, 1) + samples.passages(3, 15)
    reference, backend = (TorchBackend(Network("encoder", str(tiny_encoder)), each) for each in ("cpu", "cuda"))
    for text, scores in zip(texts, score_pieces(backend, texts, Cache()), strict=True):
        assert np.array_equal(scores.keep, score_pieces(backend, [text], Cache())[0].keep)
        assert scores.keep == pytest.approx(score_pieces(reference, [text], Cache())[0].keep, abs=0.02)


def test_the_engine_and_the_encoder_share_the_card(tiny_encoder, tiny_reader):
    engine = get_engine(tiny_reader, backend="transformers")
    compressor = Compressor(profile="gpu", route="neural", encoder=tiny_encoder, embedder=False, ratio=0.5, cache=False)
    result = compressor.compress(samples.passages(3))
    assert (result.report.route, len(result.report.fallbacks)) == ("neural", 0)
    assert engine.is_running
    network = engine._startup.result()._network
    assert (network.device.type, network.dtype.itemsize) == ("cuda", 2)
    deltas = list(engine.stream([{"role": "user", "content": result.text}], Sampling(max_tokens=8)))
    assert deltas[-1].finish_reason == "length"


def test_nvml_sees_an_allocation():
    torch.zeros(1, device="cuda")
    before = gpu.memory()
    ballast = torch.zeros(2**30, dtype=torch.uint8, device="cuda")
    assert before.free - gpu.memory().free == pytest.approx(ballast.nbytes, rel=0.1)


def test_under_ballast_the_request_is_answered_by_lexical(tiny_encoder):
    compressor = Compressor(profile="gpu", route="neural", encoder=tiny_encoder, embedder=False, ratio=0.5, cache=False)
    assert compressor.compress(samples.passages()).report.route == "neural"
    torch.cuda.empty_cache()
    ballast = torch.empty(torch.cuda.mem_get_info()[0] - 64 * 2**20, dtype=torch.uint8, device="cuda")
    report = compressor.compress(samples.passages()).report
    del ballast
    torch.cuda.empty_cache()
    assert (report.route, len(report.fallbacks)) == ("lexical", 1)


def test_speed_and_peak_memory_against_padded_float32_batches(tiny_encoder, tmp_path, record_property):
    """Random weights in XLM-R large's shape. The times are recorded, and only the memory is asserted."""
    shape = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16, "intermediate_size": 4096}
    padded = AutoModelForTokenClassification.from_config(
        XLMRobertaConfig(vocab_size=250_002, max_position_embeddings=514, **shape)
    )
    padded.save_pretrained(tmp_path)
    tokenizer = AutoTokenizer.from_pretrained(tiny_encoder)
    tokenizer.save_pretrained(tmp_path)
    chunks = samples.passages(20, 12)
    batch = tokenizer(chunks, padding="max_length", max_length=512, return_tensors="pt", return_token_type_ids=False)

    def peak(name, work):
        work()
        torch.cuda.reset_peak_memory_stats()
        record_property(f"{name}_ms", elapsed := milliseconds(work))
        print(f"{name}: {elapsed:.0f} ms, {torch.cuda.max_memory_allocated() / 1e9:.2f} GB")
        return torch.cuda.max_memory_allocated()

    with torch.no_grad():
        theirs = peak("padded", lambda: padded.eval().cuda()(**batch.to("cuda")).logits.cpu())
    padded.cpu()
    backend = TorchBackend(Network("encoder", str(tmp_path)), "cuda")
    assert peak("trimetric", lambda: score_pieces(backend, chunks, Cache())) < 0.6 * theirs
