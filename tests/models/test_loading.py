import logging
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import samples
from trimetric import Compressor, ModelError, Policy
from trimetric.cache import Cache
from trimetric.engines.gpu import has_gpu
from trimetric.models import profiles
from trimetric.models.backends import TorchBackend
from trimetric.models.loading import load
from trimetric.models.networks import Network
from trimetric.pipeline.scorer.word_scores import score_pieces

CHUNKS = samples.passages(4)


def test_auto_uses_a_model_only_on_request_and_compressors_share_models():
    compressor = Compressor(max_tokens=50, policy=Policy(max_latency_ms=10**6)).warm_up()
    report = compressor.compress(CHUNKS).report
    assert (report.profile, report.route) == ("gpu" if has_gpu() else "cpu", "lexical")
    assert compressor.with_options(route="neural").compress(CHUNKS).report.route == "neural"
    request = samples.passages(15, 10), "Who stores the linen?"
    assert compressor.compress(*request).text == compressor.with_options(profile="lexical").compress(*request).text
    assert load("reranker", profiles.CPU.reranker) is load("reranker", profiles.CPU.reranker)


def test_two_processes_convert_a_local_folder_once_and_agree(tiny_encoder, tmp_path):
    program = (
        "import sys, trimetric;"
        "options = dict(profile='lexical', route='neural', encoder=sys.argv[1], ratio=0.5);"
        "result = trimetric.Compressor(**options).compress(sys.argv[2]);"
        "print(result.report.route, 'torch' in sys.modules, result.text)"
    )
    command = [sys.executable, "-c", program, tiny_encoder, samples.prose(20)]
    environment = os.environ | {"HF_ASSETS_CACHE": str(tmp_path)}
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) for _ in range(2)]
    first, second = (process.communicate()[0] for process in processes)
    assert first == second
    assert first.startswith(b"neural False ")
    assert [path.parent.suffix for path in tmp_path.rglob("model.onnx")] == [""]


@pytest.mark.parametrize("role", ["encoder", "reranker"])
def test_a_model_asked_for_by_name_must_load(role, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path))
    with pytest.raises(ModelError, match=f"the {role} '.*not/a/model' could not be loaded"):
        Compressor(max_tokens=50, route="neural", **{role: "not/a/model"}).compress(CHUNKS, "Who stores the linen?")


def test_a_model_of_the_wrong_kind_is_refused():
    with pytest.raises(ValueError, match="not a token classifier"):
        Network("encoder", profiles.CPU.embedder)


def test_under_auto_a_missing_model_is_a_logged_fallback(monkeypatch, caplog):
    broken = replace(profiles.CPU, encoder="not/a/model")
    monkeypatch.setattr(profiles, "CPU", broken)
    monkeypatch.setattr(profiles, "GPU", broken)
    with caplog.at_level(logging.WARNING, "trimetric"):
        result = Compressor(max_tokens=90, route="neural").compress(CHUNKS, "linen")
    assert result.text == Compressor(max_tokens=90, profile="lexical").compress(CHUNKS, "linen").text
    assert (result.report.route, len(result.report.fallbacks)) == ("lexical", 1)
    assert "could not be loaded" in caplog.text
    with pytest.raises(ModelError):
        Compressor(profile="cpu").warm_up()


def test_running_out_of_memory_still_answers(monkeypatch):
    class Exhausted:
        def run(self, *_):
            raise MemoryError

    monkeypatch.setattr(load("encoder", profiles.SMALL_ENCODER), "_session", Exhausted())
    report = Compressor(max_tokens=90, route="neural", profile="cpu", cache=False).compress(CHUNKS).report
    assert (report.route, report.tokens_out) == (
        "lexical",
        Compressor(max_tokens=90, profile="lexical").compress(CHUNKS).report.tokens_out,
    )
    assert "MemoryError" in report.fallbacks[0]


def test_batched_scores_do_not_depend_on_batch_company(tiny_encoder):
    texts = samples.passages(20, 1) + samples.passages(3, 15)
    backend = TorchBackend(Network("encoder", str(tiny_encoder)), "cpu")
    for text, scores in zip(texts, score_pieces(backend, texts, Cache()), strict=True):
        assert np.array_equal(scores.keep, score_pieces(backend, [text], Cache())[0].keep)
