"""Measures Trimetric on the user's data, beside what they would do without it."""

from trimetric.evaluation.results import Evaluation
from trimetric.evaluation.run import evaluate

__all__ = ["Evaluation", "evaluate"]
