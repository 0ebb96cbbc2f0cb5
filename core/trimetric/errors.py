"""The errors that callers may want to catch."""


class BudgetError(ValueError):
    """Text that may not be pruned is larger than `max_tokens`."""

    def __init__(self, needed: int, max_tokens: int) -> None:
        super().__init__(needed, max_tokens)
        self.needed = needed
        self.max_tokens = max_tokens

    def __str__(self) -> str:
        return (
            f"the pinned content needs {self.needed} tokens but max_tokens is {self.max_tokens}: "
            "raise max_tokens or pin less"
        )


class ModelError(RuntimeError):
    """A model could not be loaded or run."""


def missing_extra(extra: str) -> ImportError:
    return ImportError(
        f'this needs Trimetric\'s {extra!r} extra: run `pip install ".[{extra}]"` in a checkout, '
        f'or `pip install "trimetric[{extra}] @ git+<repository URL>"`'
    )
