"""LangChain messages as turns, and back. Only text is replaced, in copies, so that nothing else is lost."""

from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGenerationChunk

from trimetric.chat.parts import Turn

_ROLES = {SystemMessage: "system", HumanMessage: "user", AIMessage: "assistant", ToolMessage: "tool"}


def to_turns(messages: list[BaseMessage], text_only: bool = False) -> list[Turn]:
    turns = []
    for message in messages:
        texts = [_text(block) for block in _blocks(message)]
        if text_only and None in texts:
            raise ValueError("Trimetric's engine reads only text; for other content, wrap a model with llm=")
        role = next((role for kind, role in _ROLES.items() if isinstance(message, kind)), None)
        turns.append(Turn(role or getattr(message, "role", "tool"), tuple(text for text in texts if text is not None)))
    return turns


def with_turns(messages: list[BaseMessage], turns: list[Turn]) -> list[BaseMessage]:
    edited = []
    for message, turn in zip(messages, turns, strict=True):
        texts = iter(turn.texts)
        blocks = [
            block if _text(block) is None else next(texts) if isinstance(block, str) else block | {"text": next(texts)}
            for block in _blocks(message)
        ]
        edited.append(message.model_copy(update={"content": blocks[0] if isinstance(message.content, str) else blocks}))
    return edited


def as_chunk(message: AIMessage, metadata: dict[str, Any]) -> ChatGenerationChunk:
    """A model that cannot stream gives a whole message instead of chunks."""
    if not isinstance(message, AIMessageChunk):
        message = AIMessageChunk(**message.model_dump(exclude={"type"}))
    chunk = message.model_copy(update={"response_metadata": message.response_metadata | metadata})
    return ChatGenerationChunk(message=chunk)


def _blocks(message: BaseMessage) -> list[Any]:
    return [message.content] if isinstance(message.content, str) else message.content


def _text(block: Any) -> str | None:
    return block if isinstance(block, str) else block["text"] if block.get("type") == "text" else None
