import pytest

import samples
from trimetric.runtime.loading import has_neural_extra

collect_ignore_glob = [] if has_neural_extra() else ["test_*.py"]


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
