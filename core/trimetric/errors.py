"""The errors that callers may want to catch."""

from functools import cache
from importlib.util import find_spec

_NEURAL_MODULES = ("onnx", "onnxruntime", "sentence_transformers", "torch")


class BudgetError(ValueError):
    """Text that may not be pruned is larger than the room for it."""

    def __init__(
        self,
        needed: int,
        available: int,
        what: str = "the pinned content",
        advice: str = "raise max_tokens or pin less",
    ) -> None:
        super().__init__(needed, available, what, advice)
        self.needed = needed
        self.available = available

    def __str__(self) -> str:
        return "{2} needs {0} tokens, but there is room for {1}: {3}".format(*self.args)


class EngineError(RuntimeError):
    """An engine could not start, stopped, or is in another's way."""


class ModelError(RuntimeError):
    """A model could not be loaded or run."""


class PoolUnavailableError(Exception):
    """The pool did not do the work, and the caller is not at fault. Callers never see it: the work is done locally."""


def missing_extra(extra: str) -> ImportError:
    return ImportError(
        f'this needs Trimetric\'s {extra!r} extra: run `pip install ".[{extra}]"` in a checkout, '
        f'or `pip install "trimetric[{extra}] @ git+<repository URL>"`'
    )


def require_extra(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise missing_extra(extra)


@cache
def has_neural_extra() -> bool:
    return all(find_spec(module) for module in _NEURAL_MODULES)
