"""What the caller asks of one request, and the limits that follow from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, StrictBool

from trimetric.settings import Settings, TokenCount

ToolName = Annotated[str, Field(max_length=200, pattern=r'^[^"\\\x00-\x1f]*$')]  # it stands in marks, inside JSON


class Job(BaseModel):
    """What a caller knows of one request besides its messages and the settings. A pool takes these fields too."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    shares_cache: ClassVar[bool] = False  # with strangers, so the report must not depend on what is in it

    tools: Sequence[Any] = Field((), description="Tool schemas, which count and are never changed")
    system: str = Field("", description="Instructions that are sent beside the messages, which count too")
    window: TokenCount | None = Field(None, description="A further ceiling, which is no target")
    only_to_fit: StrictBool = Field(False, description="Compress only as far as the ceilings demand")
    caps_text_only: StrictBool = Field(False, description="max_tokens leaves out what may not be compressed")
    max_tool_tokens: TokenCount | dict[str, TokenCount] | None = Field(
        None, description='A ceiling for each tool result, or one for each tool by its name, with "*" for the others'
    )
    whole_tools: frozenset[str] = Field(frozenset(), description="Tools whose results are never shortened")
    recall_tool: ToolName = Field("", description="The tool that omission marks name as the way back")


@dataclass(frozen=True, slots=True)
class ChatBudget:
    ceiling: float = math.inf  # for all the messages
    text_ceiling: float = math.inf  # for all that may be shortened
    ratio: float = 1.0  # of the history, and of each result as it arrives
    is_automatic: bool = False  # the caller named no target, so nothing that could matter is lost
    tool_ceilings: tuple[tuple[str, int], ...] = ()
    whole_tools: frozenset[str] = frozenset()
    recall_tool: str = ""
    shares_cache: bool = False

    def tool_ceiling(self, name: str) -> float:
        ceilings = dict(self.tool_ceilings)
        return ceilings.get(name, ceilings.get("*", math.inf))

    def hint(self, call_id: str = "") -> str:
        """What an omission mark tells the model to ask for."""
        if not self.recall_tool:
            return ""
        is_quotable = call_id.isprintable() and not set(call_id) & set('"\\')
        return f"{self.recall_tool} call_id={call_id}" if call_id and is_quotable else f"use {self.recall_tool}"


def make_budget(settings: Settings, job: Job) -> ChatBudget:
    asked, per_tool = settings.budget(), job.max_tool_tokens or {}
    limits = [job.window, None if job.caps_text_only else asked.ceiling]
    return ChatBudget(
        ceiling=min(filter(None, limits), default=math.inf),
        text_ceiling=(job.caps_text_only and settings.max_tokens) or math.inf,
        ratio=1.0 if job.only_to_fit or asked.is_automatic else asked.share,
        is_automatic=asked.is_automatic and not job.only_to_fit,
        tool_ceilings=tuple(sorted(per_tool.items())) if isinstance(per_tool, dict) else (("*", per_tool),),
        whole_tools=job.whole_tools,
        recall_tool=job.recall_tool,
        shares_cache=job.shares_cache,
    )
