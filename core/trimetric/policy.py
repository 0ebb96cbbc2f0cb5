"""How hard to compress each type of content, and how long that may take."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

ContentType = Literal["rag_context", "chat_history", "tool_output"]
Ratio = Annotated[float, Field(gt=0, le=1, strict=True)]

_LOW_HEADROOM = 0.2
_TIGHTENING = 0.05
_TIGHTEST_RATIO = 0.15


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class Policy:
    """The share of tokens to keep, the time that scoring may take, and whether names and numbers are guarded."""

    ratio: Ratio = 0.25
    max_latency_ms: Annotated[float, Field(gt=0, strict=True)] = 150
    protect_entities: Annotated[bool, Field(strict=True)] = True


POLICIES: dict[ContentType, Policy] = {
    "rag_context": Policy(0.25, 150, True),
    "chat_history": Policy(0.20, 100, False),
    "tool_output": Policy(0.40, 120, True),
}


def under_headroom(policy: Policy, cost_headroom: float) -> Policy:
    """The policy, five points tighter when little of the cost budget is left, but never pushed under 15%."""
    if cost_headroom >= _LOW_HEADROOM or policy.ratio <= _TIGHTEST_RATIO:
        return policy
    return replace(policy, ratio=max(_TIGHTEST_RATIO, round(policy.ratio - _TIGHTENING, 6)))
