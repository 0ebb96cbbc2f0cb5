"""Reads a Hugging Face model's tokenizer, chat template and window without loading its weights."""

import copy
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from trimetric.engines.credentials import revealed
from trimetric.engines.hub import turn_off_hub_telemetry
from trimetric.engines.interface import EngineSpec, Messages
from trimetric.text.tokens import SEPARATOR, Count, hugging_face_count, without_surrogates

# By default the window is one whose KV cache fits what a T4 has left at utilisation 0.55 beside a 4-bit 8B model.
_MAX_DEFAULT_WINDOW = 8192
_DEFAULT_KV_BYTES = 1.5 * 2**30

# These options say which files to read. Each stands with its name in the hub's library; vLLM has names of its own.
_HUB_OPTIONS = {
    "revision": "revision",
    "token": "token",
    "hf_token": "token",
    "cache_dir": "cache_dir",
    "download_dir": "cache_dir",
    "local_files_only": "local_files_only",
}
# No backend's loader takes these.
_OWN_OPTIONS = ("chat_template", "response_template", "tool_call_parser", "tool_strict_level")
_TOOLS_HEADING = "You can call these tools:"


def hub_options(spec: EngineSpec) -> dict[str, Any]:
    return {_HUB_OPTIONS[name]: revealed(value) for name, value in spec.options.items() if name in _HUB_OPTIONS}


def loader_options(spec: EngineSpec) -> dict[str, Any]:
    return {name: revealed(value) for name, value in spec.options.items() if name not in _OWN_OPTIONS}


class LocalModel:
    def __init__(self, spec: EngineSpec) -> None:
        self.spec = spec

    @cached_property
    def tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        options = self.spec.options
        revision = options.get("tokenizer_revision") or options.get("revision")
        tokenizer = self._read(AutoTokenizer, options.get("tokenizer") or self.spec.model, revision=revision)
        if template := options.get("chat_template"):  # a template or its file, as for `vllm serve`
            tokenizer.chat_template = template if "{" in str(template) else Path(template).read_text(encoding="utf-8")
        return tokenizer

    @cached_property
    def config(self) -> Any:
        from transformers import AutoConfig

        return self._read(AutoConfig, self.spec.options.get("hf_config_path") or self.spec.model).get_text_config()

    @cached_property
    def kv_bytes_per_token(self) -> int:
        config = self.config
        heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
        head_size = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        return int(2 * config.num_hidden_layers * heads * head_size * 2)  # keys and values, two bytes each

    @cached_property
    def window(self) -> int:
        if (length := self.spec.options.get("max_model_len") or 0) > 0:  # vLLM checks it, and may stretch the model
            return min(self.spec.window or length, int(length))
        longest: int = getattr(self.config, "max_position_embeddings", _MAX_DEFAULT_WINDOW)
        if self.spec.window and self.spec.window > longest:
            raise ValueError(f"window is {self.spec.window}, but {self.spec.model} reads at most {longest} tokens")
        return self.spec.window or min(longest, _MAX_DEFAULT_WINDOW, int(_DEFAULT_KV_BYTES / self.kv_bytes_per_token))

    @cached_property
    def count(self) -> Count:
        tokenizer = self.tokenizer
        if backend := getattr(tokenizer, "backend_tokenizer", None):
            # It gets a copy, because it changes settings, which fails while another thread is encoding.
            return hugging_face_count(copy.deepcopy(backend))
        return lambda text: len(_encode(tokenizer, text))

    def encode(self, text: str) -> list[int]:
        return _encode(self.tokenizer, text)

    def prompt_ids(self, messages: Messages, tools: Sequence[Any] = ()) -> list[int]:
        if self.tokenizer.chat_template:
            return self.encode(self.render(messages, tools))
        if not self.config.is_encoder_decoder:
            raise ValueError(f"{self.spec.model} has no chat template; use an instruction-tuned model")
        # Flan-T5 is instructed in plain text.
        text = SEPARATOR.join(message["content"] for message in _with_tools_as_text(messages, tools))
        return list(self.tokenizer.encode(without_surrogates(text), verbose=False))

    def render(self, messages: Messages, tools: Sequence[Any] = (), add_generation_prompt: bool = True) -> str:
        chat, schemas = list(map(_with_parsed_arguments, messages)), list(tools) or None
        if not self._template_shows_tools:
            chat, schemas = _with_tools_as_text(chat, tools), None
        return str(
            self.tokenizer.apply_chat_template(
                chat, schemas, add_generation_prompt=add_generation_prompt, tokenize=False
            )
        )

    def count_messages(self, messages: Messages, tools: Sequence[Any] = ()) -> int:
        if self.tokenizer.chat_template:
            return self.count(self.render(messages, tools))
        return len(self.prompt_ids(messages, tools))

    @property
    def _template_shows_tools(self) -> bool:
        return "tools" in str(self.tokenizer.chat_template)  # a tokenizer may have a dict of templates

    def _read(self, kind: Any, name: str, **options: Any) -> Any:
        turn_off_hub_telemetry()
        trust_remote_code = self.spec.options.get("trust_remote_code", False)
        with self.spec.hiding_secrets():
            return kind.from_pretrained(name, trust_remote_code=trust_remote_code, **hub_options(self.spec) | options)


def _encode(tokenizer: Any, text: str) -> list[int]:
    return list(tokenizer.encode(without_surrogates(text), add_special_tokens=False, verbose=False))


def _with_parsed_arguments(message: dict[str, Any]) -> dict[str, Any]:
    """Templates take a call's arguments as an object, where OpenAI's format has a string."""
    if "tool_calls" not in message:
        return message
    message = copy.deepcopy(message)
    for call in message["tool_calls"]:
        with suppress(ValueError):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    return message


def _with_tools_as_text(messages: Messages, tools: Sequence[Any]) -> Messages:
    """Write the schemas and the calls into the text, for a template that would leave them out in silence."""
    written = []
    for message in messages:
        calls = [_as_line(call["function"]) for call in message.get("tool_calls", ())]
        written.append(message | {"content": "\n".join(filter(None, [message["content"], *calls]))})
    if tools and written:
        # They go into the first message, because such a template may refuse a system message too.
        listing = "\n".join([_TOOLS_HEADING, *map(_as_line, tools)])
        written[0]["content"] = f"{listing}{SEPARATOR}{written[0]['content']}"
    return written


def _as_line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
