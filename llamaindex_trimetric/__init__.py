"""Trimetric for LlamaIndex."""

from importlib.util import find_spec

from trimetric.errors import missing_extra

if find_spec("llama_index") is None:
    raise missing_extra("llamaindex")

from llamaindex_trimetric.llm import TriMetricLLM
from llamaindex_trimetric.memory import TriMetricMemory
from llamaindex_trimetric.postprocessor import TriMetricPostprocessor

__all__ = ["TriMetricLLM", "TriMetricMemory", "TriMetricPostprocessor"]
