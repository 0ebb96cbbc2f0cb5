import os
import random

import numpy as np
import pytest
import torch

import samples
from trimetric import Compressor
from trimetric.models.profiles import SMALL_ENCODER
from trimetric.pipeline.paper import _build_llmlingua

FACT = "The lighthouse key is kept at the bakery."
PAPER = Compressor(profile="paper", encoder=SMALL_ENCODER)


def test_short_text_is_raw():
    chunks = samples.passages(3)
    result = PAPER.compress(chunks, "linen")
    assert (result.report.route, result.report.profile, result.text) == ("raw", "paper", "\n\n".join(chunks))


def test_the_middle_band_is_halved_by_llmlingua():
    report = PAPER.compress(samples.prose(130) + " <|endoftext|>").report
    assert report.route == "neural"
    assert report.tokens_out / report.tokens_in == pytest.approx(0.5, abs=0.1)


def test_long_text_meets_the_wall_by_bm25():
    result = PAPER.compress([*samples.passages(40, 10), FACT], "where is the lighthouse key")
    assert result.report.route == "lexical"
    assert 4050 < samples.count(result.text) <= 4096
    assert FACT in result.text


@pytest.mark.parametrize("route", ["raw", "neural", "lexical"])
@pytest.mark.parametrize("chunks", [["Pinned.", samples.prose(5), " "], ["Pinned.", "\n \n" * 30]])
def test_the_ceiling_holds_on_every_route(route, chunks):
    result = PAPER.with_options(route=route, max_tokens=12).compress(chunks, "linen", pinned=[0])
    assert samples.count(result.text) == result.report.tokens_out <= 12
    assert result.text.startswith("Pinned.")


def test_loading_llmlingua_leaves_seeds_and_flags_alone():
    def state():
        flags = torch.backends.cudnn.deterministic, torch.backends.cudnn.benchmark, os.environ.get("PYTHONHASHSEED")
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist(), flags

    random.random(), np.random.random(), torch.rand(1)
    before = state()
    _build_llmlingua(SMALL_ENCODER)
    assert state() == before
