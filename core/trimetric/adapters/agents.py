"""What the agent middleware and the chat memory share."""

from trimetric.compressor import BaseCompressor
from trimetric.settings import TokenCount


class AgentKeywords(BaseCompressor):
    max_tool_tokens: TokenCount | None = None
    """A ceiling for each tool result."""
    exclude_tools: frozenset[str] = frozenset()
    """The names of tools whose results are never shortened."""
