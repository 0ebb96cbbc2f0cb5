"""Trimetric for LangChain."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from trimetric.errors import missing_extra

if find_spec("langchain_core") is None:
    raise missing_extra("langchain")

from langchain_trimetric.compressor import TriMetricCompressor

if TYPE_CHECKING:
    from langchain_trimetric.chat_model import ChatTriMetric
    from langchain_trimetric.middleware import TriMetricMiddleware

__all__ = ["ChatTriMetric", "TriMetricCompressor", "TriMetricMiddleware"]

# LangChain's models and agents take seconds to import, and a retriever needs neither.
_LAZY = {"ChatTriMetric": "chat_model", "TriMetricMiddleware": "middleware"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "TriMetricMiddleware" and find_spec("langchain") is None:
        raise missing_extra("langchain")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
