"""Each kind of model as a torch module with one signature. Importing this imports torch."""

from typing import Any

import torch
from tokenizers import Tokenizer

from trimetric.models.profiles import Role

# Plain attention exports to ONNX without a fixed length; on windows this short it is no slower.
_OPTIONS: dict[str, Any] = {"attn_implementation": "eager", "dtype": torch.float32}


class Network(torch.nn.Module):
    """Turns token and segment ids into keep probabilities, a relevance score, an embedding or an entailment score."""

    def __init__(self, role: Role, folder: str) -> None:
        super().__init__()
        self.role = role
        load = {"encoder": _token_classifier, "embedder": _embedder}.get(role, _cross_encoder)
        self.model, tokenizer = load(folder)
        self.has_segments = "token_type_ids" in tokenizer.model_input_names
        self.tokenizer: Tokenizer = tokenizer.backend_tokenizer
        self.eval()

    def forward(self, ids: torch.Tensor, segments: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        inputs = {"input_ids": ids} | ({"token_type_ids": segments} if self.has_segments else {})
        if self.role == "embedder":
            embedding = self.model(inputs | {"attention_mask": torch.ones_like(ids)})["sentence_embedding"]
            return torch.nn.functional.normalize(embedding)
        logits: torch.Tensor = self.model(**inputs, attention_mask=mask).logits.float()
        if self.role == "reranker":
            return logits[:, -1:]
        if self.role == "verifier":
            return logits.softmax(-1)[:, [self.model.config.label2id["entailment"]]]
        return logits.softmax(-1)[..., 1]


def _token_classifier(folder: str) -> tuple[Any, Any]:
    from transformers import AutoModelForTokenClassification, AutoTokenizer

    model, loading = AutoModelForTokenClassification.from_pretrained(
        folder, trust_remote_code=False, output_loading_info=True, **_OPTIONS
    )
    if loading["missing_keys"]:  # transformers would fill them with random numbers
        raise ValueError("it is not a token classifier such as LLMLingua-2")
    return model, AutoTokenizer.from_pretrained(folder, trust_remote_code=False)


def _cross_encoder(folder: str) -> tuple[Any, Any]:
    from sentence_transformers import CrossEncoder
    from transformers import AutoConfig

    architectures = AutoConfig.from_pretrained(folder, trust_remote_code=False).architectures or []
    if not any(name.endswith("ForSequenceClassification") for name in architectures):
        raise ValueError("it is not a cross-encoder")
    loaded = CrossEncoder(folder, device="cpu", trust_remote_code=False, model_kwargs=dict(_OPTIONS))
    return loaded.model, loaded.tokenizer


def _embedder(folder: str) -> tuple[Any, Any]:
    from sentence_transformers import SentenceTransformer

    loaded = SentenceTransformer(folder, device="cpu", trust_remote_code=False, model_kwargs=dict(_OPTIONS))
    return loaded, loaded.tokenizer
