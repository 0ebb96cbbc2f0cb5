"""Measures compressors on the user's data."""

from typing import TYPE_CHECKING, Any

from trimetric.errors import require_extra

if TYPE_CHECKING:
    from trimetric.evaluation.results import Evaluation
    from trimetric.evaluation.run import evaluate

__all__ = ["Evaluation", "evaluate"]


def __getattr__(name: str) -> Any:
    """On demand, because the other modules here are used without the extra."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_extra("eval", "matplotlib", "scipy", "tqdm")
    from trimetric.evaluation import run

    return getattr(run, name)
