import os

import pytest
from hypothesis import settings
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

import samples
from trimetric.errors import has_neural_extra

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.register_profile("fuzz", deadline=None, database=None, max_examples=10_000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


# These need the `neural` extra, and run on real models.
MODEL_TESTS = ["engines", "models", "real_vllm", "test_calibration.py"]


def uses_models(path):
    return path.name in MODEL_TESTS or path.parent.name in MODEL_TESTS


def pytest_ignore_collect(collection_path):
    return (uses_models(collection_path) and not has_neural_extra()) or None


@pytest.fixture(autouse=True)
def auto_profile_has_no_models(request, monkeypatch):
    """In the other tests, `"auto"` acts as it does in the base install, whatever is installed here."""
    if not uses_models(request.path):
        monkeypatch.setattr("trimetric.models.profiles.has_neural_extra", lambda: False)


@pytest.fixture(scope="session")
def tokenizer_folder(tmp_path_factory):
    """A real byte-level BPE tokenizer, set to truncate as many published ones are."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(vocab_size=600, initial_alphabet=pre_tokenizers.ByteLevel.alphabet())
    tokenizer.train_from_iterator(samples.passages(30), trainer)
    tokenizer.enable_truncation(16)
    folder = tmp_path_factory.mktemp("tokenizer")
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


@pytest.fixture(scope="session", params=["tiktoken", "hugging face", "function"])
def tokenizer(request, tokenizer_folder):
    """A value for `tokenizer=`, and an independent way to count with it."""
    if request.param == "tiktoken":
        return "cl100k_base", samples.count
    if request.param == "function":
        return (count_words := lambda text: len(text.split())), count_words
    model = Tokenizer.from_file(str(tokenizer_folder / "tokenizer.json"))
    model.no_truncation()
    return str(tokenizer_folder), lambda text: len(model.encode(text.encode(errors="replace").decode()).ids)


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A local checkpoint of the real architecture, with random weights: it needs no download."""
    import torch
    from transformers import BertConfig, BertForTokenClassification, BertTokenizer

    folder, letters = tmp_path_factory.mktemp("any-name"), "abcdefghijklmnopqrstuvwxyz0123456789.,"
    words = sorted(set(samples.prose(500).lower().replace(".", "").split()))
    vocabulary = dict.fromkeys(
        ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *letters, *(f"##{c}" for c in letters)]
    )
    BertTokenizer({token: index for index, token in enumerate(vocabulary)}).save_pretrained(folder)
    shape = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 128}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        BertForTokenClassification(BertConfig(vocab_size=len(vocabulary), **shape)).save_pretrained(folder)
    return folder
