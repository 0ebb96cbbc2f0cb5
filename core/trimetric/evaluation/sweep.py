"""The other settings that an evaluation tries, so that it can recommend one."""

from collections.abc import Mapping, Sequence
from typing import Any

from trimetric.compressor import Compressor

SIZE_KEYWORDS = ("max_tokens", "ratio", "confidence")  # a setting that is tried takes the place of all three

# Each list spans from bold to careful in few steps, because every step costs a pass over the rows.
CONFIDENCES = (0.8, 0.9, 0.95, 0.99)
RATIOS = (0.1, 0.25, 0.4, 0.6)
BUDGET_FACTORS = (0.5, 0.75, 2, 4)  # times the user's own max_tokens

Setting = dict[str, Any]  # keywords for a compressor


def own_setting(compressor: Compressor) -> Setting:
    return {name: value for name in SIZE_KEYWORDS if (value := getattr(compressor, name)) is not None}


def settings_to_try(compressor: Compressor, named: Mapping[str, Sequence[float] | None]) -> dict[str, Setting]:
    """Return each setting under the name of its arm. If the user named any values, only those are tried."""
    values = {keyword: each for keyword, each in named.items() if each is not None} or _usual_values(compressor)
    return {
        sweep_arm(keyword, value): {keyword: value} for keyword, each in values.items() for value in sorted(set(each))
    }


def with_setting(compressor: Compressor, setting: Setting) -> Compressor:
    return compressor.with_options(**dict.fromkeys(own_setting(compressor)) | setting)


def sweep_arm(keyword: str, value: float) -> str:
    return f"{keyword} {value:.12g}"


def _usual_values(compressor: Compressor) -> dict[str, Sequence[float]]:
    """A user who gave a budget in tokens is offered budgets in tokens, and anyone else ratios."""
    if compressor.max_tokens:
        budgets = [max(round(factor * compressor.max_tokens), 1) for factor in BUDGET_FACTORS]
        return {"confidence": CONFIDENCES, "max_tokens": budgets}
    return {"confidence": CONFIDENCES, "ratio": RATIOS}
