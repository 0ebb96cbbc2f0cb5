import hashlib
import os
import subprocess
import sys

import gigatoken
import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

import samples
from trimetric.text import cl100k
from trimetric.text.fast_encoder import FastEncoder
from trimetric.text.tokens import hugging_face_count, tiktoken_count, without_surrogates

PARTS = [
    *" \n\r\t.?।…。/'\"a1图\xa0\x1c\x85\u3000\u2028\u0301",
    "  ",
    ". ",
    "\n\n",
    "'s",
    "word",
    "<|endoftext|>",
    "\ud83d",
    "\ude00",
]
texts = st.lists(st.sampled_from(PARTS), max_size=25).map("".join)


@settings(max_examples=max(2000, settings.default.max_examples))
@given(texts)
def test_the_default_tokenizer_gives_tiktokens_ids(text):
    assert cl100k.encode_default(text) == cl100k.reference().encode_ordinary(text)


@pytest.fixture(scope="module")
def byte_level():
    model = tokenizers.Tokenizer(tokenizers.models.BPE())
    model.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    trainer = tokenizers.trainers.BpeTrainer(initial_alphabet=alphabet, special_tokens=["<|endoftext|>"])
    model.train_from_iterator(samples.passages(), trainer)
    return model, hugging_face_count(model)


@given(texts.filter(lambda text: text == without_surrogates(text)))
def test_a_hugging_face_tokenizer_is_sped_up_and_counts_the_same(byte_level, text):
    model, count = byte_level
    assert isinstance(count.__self__, FastEncoder)
    assert count(text) == len(model.encode(text))


def test_a_tokenizer_that_cannot_be_sped_up_still_counts():
    model = tokenizers.Tokenizer(tokenizers.models.WordPiece({"[UNK]": 0, "boat": 1, "##s": 2}))
    model.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    assert hugging_face_count(model)("boats boat") == 3


def test_another_tiktoken_encoding_is_sped_up_and_counts_the_same():
    count = tiktoken_count(cl100k.reference())
    assert isinstance(count.__self__, FastEncoder)
    assert count(text := samples.prose(20)) == samples.count(text)


def test_the_fast_encoder_is_loaded_afresh_before_its_memory_of_words_grows_large(monkeypatch):
    monkeypatch.setattr("trimetric.text.fast_encoder._CHARACTERS_PER_LOAD", 100)
    loaded, loads = gigatoken.Tokenizer.from_tiktoken(cl100k.VOCABULARY), []
    encoder = FastEncoder(lambda: loads.append(1) or loaded)
    assert [encoder.count(" word" * 12) for _ in range(3)] == [12] * 3
    assert len(loads) == 2


def test_the_vocabulary_is_openais_and_needs_no_cache_folder(tmp_path):
    published = "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7"  # in tiktoken_ext/openai_public.py
    assert hashlib.sha256(cl100k.VOCABULARY.read_bytes()).hexdigest() == published
    (tmp_path / "a-file").touch()
    program = "from trimetric.text import cl100k; print(cl100k.encode_default('hello world'))"
    unwritable = os.environ | {"TIKTOKEN_CACHE_DIR": str(tmp_path / "a-file" / "cache")}
    assert subprocess.check_output([sys.executable, "-c", program], env=unwritable, text=True) == "[15339, 1917]\n"
