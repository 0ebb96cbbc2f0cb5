"""The three kinds of model as torch modules with one signature. Importing this imports torch."""

from typing import Literal

import torch
from tokenizers import Tokenizer

Task = Literal["encoder", "reranker", "embedder"]


class Network(torch.nn.Module):
    """Token ids and segment ids → keep probabilities per token, a relevance score, or an embedding."""

    def __init__(self, task: Task, folder: str) -> None:
        super().__init__()
        self.task = task
        self.model: torch.nn.Module
        # Plain attention exports to ONNX without a fixed length; on windows this short it is no slower.
        options = {"attn_implementation": "eager", "dtype": torch.float32}
        if task == "encoder":
            from transformers import AutoModelForTokenClassification, AutoTokenizer

            self.model, loading = AutoModelForTokenClassification.from_pretrained(
                folder, trust_remote_code=False, output_loading_info=True, **options
            )
            if loading["missing_keys"]:  # transformers would fill them with random numbers
                raise ValueError("it is not a token classifier such as LLMLingua-2")
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        else:
            from sentence_transformers import CrossEncoder, SentenceTransformer

            kind = CrossEncoder if task == "reranker" else SentenceTransformer
            loaded = kind(folder, device="cpu", trust_remote_code=False, model_kwargs=options)
            self.model, tokenizer = loaded.model if task == "reranker" else loaded, loaded.tokenizer
            if task == "reranker" and not self.model.config.architectures[0].endswith("ForSequenceClassification"):
                raise ValueError("it is not a cross-encoder")
        self.has_segments = "token_type_ids" in tokenizer.model_input_names
        self.tokenizer: Tokenizer = tokenizer.backend_tokenizer
        self.eval()

    def forward(self, ids: torch.Tensor, segments: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        inputs = {"input_ids": ids} | ({"token_type_ids": segments} if self.has_segments else {})
        if self.task == "embedder":
            embedding = self.model(inputs | {"attention_mask": torch.ones_like(ids)})["sentence_embedding"]
            return torch.nn.functional.normalize(embedding)
        logits: torch.Tensor = self.model(**inputs, attention_mask=mask).logits.float()
        return logits.softmax(-1)[..., 1] if self.task == "encoder" else logits[:, -1:]
