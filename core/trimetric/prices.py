"""What a provider charges for a prompt, and what compressing it costs."""

from typing import Annotated

from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

Factor = Annotated[float, Field(gt=0, le=100)]


@dataclass(frozen=True, config=ConfigDict(extra="forbid", strict=False))
class Prices:
    """Cached tokens are priced as multiples of an ordinary input token."""

    cache_read: Factor = 0.1
    cache_write: Factor = 1.0
    breakpoints: bool = False
    """The cache is written only up to a `cache_control` mark."""
    per_million_tokens: Annotated[float, Field(ge=1e-6, le=1e6)] = 2.5
    per_compute_hour: Annotated[float, Field(ge=0, le=1e6)] = 0.5
    """For the machine that compresses, in the same currency."""

    def compute_tokens(self, milliseconds: float) -> float:
        """How many input tokens cost as much as this much compressing."""
        return milliseconds / 3_600_000 * self.per_compute_hour / self.per_million_tokens * 1e6


ANTHROPIC = Prices(cache_write=1.25, breakpoints=True)
