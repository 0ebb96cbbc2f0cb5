"""Trimetric for LlamaIndex."""

from trimetric.adapters import require_extra

require_extra("llamaindex", "llama_index")

from llamaindex_trimetric.llm import TriMetricLLM
from llamaindex_trimetric.memory import TriMetricMemory
from llamaindex_trimetric.postprocessor import TriMetricPostprocessor
from llamaindex_trimetric.recall import recall_tool

__all__ = ["TriMetricLLM", "TriMetricMemory", "TriMetricPostprocessor", "recall_tool"]
