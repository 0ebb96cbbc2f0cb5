import os

import pytest
from hypothesis import settings
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

import samples

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.register_profile("fuzz", deadline=None, database=None, max_examples=10_000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


@pytest.fixture(autouse=True)
def auto_profile_has_no_models(request, monkeypatch):
    """Outside tests/neural, `"auto"` acts as it does in the base install, whatever is installed here."""
    if request.path.parent.name not in ("neural", "real_vllm"):
        monkeypatch.setattr("trimetric.router.profiles.has_neural_extra", lambda: False)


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
