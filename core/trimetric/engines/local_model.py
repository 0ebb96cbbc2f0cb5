"""A Hugging Face model's tokenizer, chat template and window, read without loading its weights."""

import copy
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from trimetric.cache import lazy
from trimetric.engines.interface import EngineSpec, Messages
from trimetric.text.tokens import SEPARATOR, without_surrogates

# By default the window is one whose KV cache fits what a T4 has left at utilisation 0.55 beside a 4-bit 8B model.
_MAX_DEFAULT_WINDOW = 8192
_DEFAULT_KV_BYTES = 1.5 * 2**30


class LocalModel:
    def __init__(self, spec: EngineSpec) -> None:
        self.spec = spec

    @lazy
    def tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(self.spec.model, trust_remote_code=False)

    @lazy
    def config(self) -> Any:
        from transformers import AutoConfig

        return AutoConfig.from_pretrained(self.spec.model, trust_remote_code=False).get_text_config()

    @lazy
    def kv_bytes_per_token(self) -> int:
        config = self.config
        heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
        head_size = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        return int(2 * config.num_hidden_layers * heads * head_size * 2)  # keys and values, two bytes each

    @lazy
    def window(self) -> int:
        longest: int = getattr(self.config, "max_position_embeddings", _MAX_DEFAULT_WINDOW)
        if self.spec.window and self.spec.window > longest:
            raise ValueError(f"window is {self.spec.window}, but {self.spec.model} reads at most {longest} tokens")
        return self.spec.window or min(longest, _MAX_DEFAULT_WINDOW, int(_DEFAULT_KV_BYTES / self.kv_bytes_per_token))

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(without_surrogates(text), add_special_tokens=False, verbose=False))

    def prompt_ids(self, messages: Messages, tools: Sequence[Any] = ()) -> list[int]:
        if self.tokenizer.chat_template:
            chat, schemas = list(map(_with_parsed_arguments, messages)), list(tools) or None
            return self.encode(
                self.tokenizer.apply_chat_template(chat, schemas, add_generation_prompt=True, tokenize=False)
            )
        if not self.config.is_encoder_decoder:
            raise ValueError(f"{self.spec.model} has no chat template; use an instruction-tuned model")
        text = SEPARATOR.join(message["content"] for message in messages)  # Flan-T5 is instructed in plain text
        return list(self.tokenizer.encode(without_surrogates(text), verbose=False))

    def count_messages(self, messages: Messages, tools: Sequence[Any] = ()) -> int:
        return len(self.prompt_ids(messages, tools))


def _with_parsed_arguments(message: dict[str, Any]) -> dict[str, Any]:
    """Templates take a call's arguments as an object, where OpenAI's format has a string."""
    if "tool_calls" not in message:
        return message
    message = copy.deepcopy(message)
    for call in message["tool_calls"]:
        with suppress(ValueError):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    return message
