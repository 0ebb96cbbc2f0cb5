"""Finds the chat template that a request will be rendered with."""

from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from trimetric.engines.interface import EngineSpec, Messages
from trimetric.engines.local_model import LocalModel
from trimetric.settings import Settings
from trimetric.text.tokens import is_encoding

TemplateCount = Callable[[Messages, list[Any]], int]  # of the messages and the tool schemas


def template_counter(settings: Settings) -> TemplateCount | None:
    if settings.engine:
        return settings.engine.count_messages
    return _named_template(settings.tokenizer) if isinstance(settings.tokenizer, str) else None


@lru_cache(maxsize=16)
def _named_template(name: str) -> TemplateCount | None:
    if is_encoding(name) or not find_spec("transformers"):
        return None
    model = LocalModel(EngineSpec(name, "transformers"))
    return model.count_messages if model.tokenizer.chat_template else None
