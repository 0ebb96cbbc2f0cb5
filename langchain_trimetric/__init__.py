"""Trimetric for LangChain."""

from importlib.util import find_spec

from trimetric.errors import missing_extra

if find_spec("langchain_core") is None:
    raise missing_extra("langchain")

from langchain_trimetric.chat_model import ChatTriMetric
from langchain_trimetric.compressor import TriMetricCompressor

__all__ = ["ChatTriMetric", "TriMetricCompressor"]
