"""The chat memory."""

import asyncio
from typing import Any, Self

from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.llms import LLM
from llama_index.core.memory.types import BaseChatStoreMemory
from llama_index.core.storage.chat_store import BaseChatStore, SimpleChatStore
from llama_index.core.storage.chat_store.loading import load_chat_store
from pydantic import field_serializer, field_validator

from llamaindex_trimetric.component import StoredWhole
from llamaindex_trimetric.messages import assembled, to_turns
from trimetric.adapters import MESSAGE_TOKENS, AgentKeywords, Turn, run_messages, with_margin


class TriMetricMemory(StoredWhole, AgentKeywords, BaseChatStoreMemory):
    """Stores every message whole, and gives the model a compressed view of them.

    Example:
        engine = SimpleChatEngine.from_defaults(llm=llm, memory=TriMetricMemory(max_tokens=4000))
    """

    @field_validator("chat_store", mode="before")
    @classmethod
    def _load_store(cls, store: Any) -> Any:
        return load_chat_store(dict(store)) if isinstance(store, dict) else store

    @field_serializer("chat_store")
    def serialize_courses_in_order(self, chat_store: BaseChatStore) -> dict[str, Any]:
        """`SimpleChatStore`'s own serialiser fails on any message with recent versions of pydantic.

        The method has the base class's name for it, since a field may have only one serialiser.
        """
        if type(chat_store) is not SimpleChatStore:
            return super().serialize_courses_in_order(chat_store)
        histories = {key: [each.model_dump(mode="json") for each in own] for key, own in chat_store.store.items()}
        return {"store": histories, "class_name": chat_store.class_name()}

    @classmethod
    def class_name(cls) -> str:
        return "TriMetricMemory"

    @classmethod
    def from_defaults(
        cls, chat_history: list[ChatMessage] | None = None, llm: LLM | None = None, **kwargs: Any
    ) -> Self:
        """With an `llm` and no `max_tokens`, the history may fill the window but for the answer."""
        if llm and not kwargs.get("max_tokens"):
            kwargs["max_tokens"] = with_margin(
                llm.metadata.context_window - max(llm.metadata.num_output, 0), llm.metadata.model_name
            )
        memory = cls(**kwargs)
        if chat_history is not None:
            memory.set(list(chat_history))
        return memory

    def tokenizer_fn(self, text: str) -> range:
        """One item for each token. Chat engines count their system prompt with this, and only if a memory has it."""
        return range(self.freeze().active_tokenizer.count(text) + MESSAGE_TOKENS if text else 0)

    def get(self, input: str | None = None, initial_token_count: int = 0, **kwargs: Any) -> list[ChatMessage]:
        """`initial_token_count` is what the engine adds, such as its system prompt."""
        return self._view(self.get_all(), input, initial_token_count)

    async def aget(self, input: str | None = None, initial_token_count: int = 0, **kwargs: Any) -> list[ChatMessage]:
        return await asyncio.to_thread(self._view, await self.aget_all(), input, initial_token_count)

    def _view(self, messages: list[ChatMessage], question: str | None, reserved: int) -> list[ChatMessage]:
        turns = to_turns(messages)
        # Some engines ask for the history before they store the question.
        is_pending = bool(question and turns and turns[-1].role == "assistant")
        if question and is_pending:
            messages, turns = [*messages, ChatMessage(content=question)], [*turns, Turn("user", (question,))]
        window = max(self.max_tokens - reserved, 1) if self.max_tokens else None
        view = assembled(run_messages(self.freeze(), turns, self.job(window=window)).assembly, turns, messages)
        return view[:-1] if is_pending else view
