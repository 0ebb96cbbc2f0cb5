"""Fit retrieved chunks and tool output into a token budget before they reach an LLM."""

from trimetric.cache import clear_cache
from trimetric.compressor import Compressor
from trimetric.engines.engine import close_engine, get_engine
from trimetric.errors import BudgetError, EngineError, ModelError
from trimetric.result import ChatReport, ChatResult, Report, Result, collect_reports
from trimetric.settings import Policy, Prices

__all__ = [
    "BudgetError",
    "ChatReport",
    "ChatResult",
    "Compressor",
    "EngineError",
    "ModelError",
    "Policy",
    "Prices",
    "Report",
    "Result",
    "clear_cache",
    "close_engine",
    "collect_reports",
    "get_engine",
]
