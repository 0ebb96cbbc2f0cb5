"""Reads and changes the settings of a wrapped chat model, whatever its provider calls them."""

import hashlib
from typing import Any

from langchain_core.language_models import BaseChatModel, ModelProfile
from langchain_core.runnables.base import RunnableBindingBase

from trimetric.adapters import ModelLimits

_FIELDS = {
    "max_tokens": ("max_tokens", "max_output_tokens", "max_completion_tokens", "max_new_tokens", "num_predict"),
    "temperature": ("temperature",),
    "top_p": ("top_p",),
    "stop": ("stop", "stop_sequences"),
}


def configured(llm: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Return a copy of the model with these sampling settings, and the options that it has no field for.

    Every provider reads its own fields, in structured output too. Some drop a keyword of the call without a word.
    """
    if isinstance(llm, RunnableBindingBase):
        bound, rest = configured(llm.bound, options)
        replaced = {field for name in options.keys() - rest.keys() for field in _FIELDS[name]}
        kwargs = {name: value for name, value in llm.kwargs.items() if name not in replaced}
        return llm.model_copy(update={"bound": bound, "kwargs": kwargs}), rest
    own = type(llm).model_fields if isinstance(llm, BaseChatModel) else {}
    fields = {name: field for name in options for field in reversed(_FIELDS.get(name, ())) if field in own}
    rest = {name: value for name, value in options.items() if name not in fields}
    return llm.model_copy(update={fields[name]: options[name] for name in fields}) if fields else llm, rest


def read_limits(llm: Any, known: ModelProfile | None) -> ModelLimits:
    """`known` is the profile that was read before, since a model with tools bound to it may no longer show one."""
    profile, bound = known or getattr(llm, "profile", None) or ModelProfile(), getattr(llm, "kwargs", {})
    settings = [*map(bound.get, _FIELDS["max_tokens"]), *(getattr(llm, name, None) for name in _FIELDS["max_tokens"])]
    answer = next((setting for setting in settings if isinstance(setting, int) and setting > 0), 0)
    name = str(getattr(llm, "model_name", None) or "")
    return ModelLimits(profile.get("max_input_tokens") or 0, answer, profile.get("max_output_tokens") or 0, name)


def fingerprint(llm: Any) -> str:
    """Tell models apart without showing their settings, among which may be a key in a header."""
    return hashlib.sha256(repr(llm).encode(errors="replace")).hexdigest()
