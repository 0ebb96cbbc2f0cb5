"""Trimetric for LangChain."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from trimetric.adapters import require_extra

require_extra("langchain", "langchain_core")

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
    if name == "TriMetricMiddleware":
        require_extra("langchain", "langchain")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
