"""How the report names arms and writes figures."""

from collections.abc import Mapping
from typing import Any

from trimetric.evaluation.arms import ARMS
from trimetric.evaluation.records import Estimate, Measurements, Summary

QUALITY = {"f1": "answer F1", "evidence": "evidence kept, %"}


def label(arm: str) -> str:
    """An arm of the sweep, such as `ratio 0.25`, is shown as the keyword that a user would write."""
    return ARMS.get(arm) or arm.replace(" ", "=")


def spelled(keywords: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in keywords.items())


def quality_of(evaluation: Measurements, summary: Summary) -> Estimate | None:
    return summary.combined_f1 if evaluation.quality == "f1" else summary.evidence


def interval(estimate: Estimate | None, style: str = "z.0f") -> str:
    return f"{estimate.mean:{style}} ({estimate.low:{style}} to {estimate.high:{style}})" if estimate else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
