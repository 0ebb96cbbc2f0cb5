"""Fit retrieved chunks and tool output into a token budget before they reach an LLM."""

from trimetric.cache import clear_cache
from trimetric.compressor import Compressor
from trimetric.errors import BudgetError, ModelError
from trimetric.policy import Policy
from trimetric.result import Report, Result, collect_reports

__all__ = ["BudgetError", "Compressor", "ModelError", "Policy", "Report", "Result", "clear_cache", "collect_reports"]
