"""The tool with which an agent reads what was left out."""

from typing import Any

from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.tools import FunctionTool
from llama_index.core.workflow import Context

from llamaindex_trimetric.messages import to_turns
from trimetric import Compressor
from trimetric.adapters import recall


def recall_tool(compressor: Compressor | None = None) -> FunctionTool:
    """Give it to a `FunctionAgent` or a `ReActAgent`. A page is sized by the compressor's `max_tokens`.

    Example:
        agent = ReActAgent(tools=[search, recall_tool(compressor)], llm=TriMetricLLM(llm=llm, compressor=compressor))
    """
    settings = (compressor or Compressor()).freeze()

    async def read(
        ctx: Context, query: str = "", call_id: str = "", lines: str = "", items: str = "", offset: int = 0
    ) -> str:
        turns = to_turns(await _messages(ctx))
        return recall.recall(settings, turns, recall.NAME, query, call_id, str(lines), str(items), int(offset))

    return FunctionTool.from_defaults(async_fn=read, name=recall.NAME, description=recall.DESCRIPTION)


async def _messages(ctx: Context) -> list[ChatMessage]:
    """An agent holds the steps of its current run outside its memory."""
    memory = await ctx.store.get("memory", default=None)
    steps: list[Any] = await ctx.store.get("current_reasoning", default=[])
    reasoning = [
        ChatMessage(role="user" if hasattr(step, "observation") else "assistant", content=step.get_content())
        for step in steps
    ]
    return [*(await memory.aget_all() if memory else ()), *await ctx.store.get("scratchpad", default=[]), *reasoning]
