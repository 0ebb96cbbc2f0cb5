"""What the agent middleware and the chat memory share."""

from typing import Any

from pydantic import field_validator

from trimetric.chat.budget import Job, ToolName
from trimetric.compressor import BaseCompressor
from trimetric.settings import TokenCount


class AgentKeywords(BaseCompressor):
    max_tool_tokens: TokenCount | dict[str, TokenCount] | None = None
    """A ceiling for each tool result, or one for each tool by its name, with `"*"` for the others."""
    exclude_tools: frozenset[str] = frozenset()
    """The tools whose results are never shortened, or their names."""
    recall_tool: ToolName | None = None
    """The name of the tool that reads omitted text, for the omission marks to give."""

    @field_validator("exclude_tools", mode="before")
    @classmethod
    def _named(cls, tools: Any) -> Any:
        listed = tools if isinstance(tools, list | tuple | set | frozenset) else [tools]
        return [getattr(tool, "name", None) or getattr(tool, "__name__", tool) for tool in listed]

    def job(self, **request: Any) -> Job:
        """These keywords, with what else is known of one request."""
        recall_tool = self.recall_tool or ""
        return Job(
            max_tool_tokens=self.max_tool_tokens, whole_tools=self.exclude_tools, recall_tool=recall_tool, **request
        )
