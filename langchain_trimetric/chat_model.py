"""The chat model."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import aclosing
from typing import Any, Self, cast

from langchain_core.callbacks import AsyncCallbackManagerForLLMRun, CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel, LanguageModelInput, ModelProfile
from langchain_core.language_models.chat_models import agenerate_from_stream, generate_from_stream
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from pydantic import ConfigDict, Field, model_validator

from langchain_trimetric.messages import PromptOverflowError, assembled, to_turns, tool_schemas
from langchain_trimetric.structured import held_to_schema, tool_options
from langchain_trimetric.wrapped import configured, fingerprint, read_limits
from trimetric import BudgetError
from trimetric.adapters import (
    METADATA_KEY,
    Delta,
    FittedPrompt,
    ModelLimits,
    WrapperKeywords,
    encode_default,
    estimate_tokens,
    for_template,
)

_UNTRACED: RunnableConfig = {"callbacks": []}  # or a handler would get each token twice, from both models


class ChatTriMetric(WrapperKeywords, BaseChatModel):
    """This chat model's prompt always fits its window.

    Example:
        ChatTriMetric(model="HuggingFaceTB/SmolLM2-135M-Instruct")  # on the shared engine
        ChatTriMetric(llm=ChatOpenAI(...), compressor=Compressor(ratio=0.3))  # around any other
    """

    model_config = ConfigDict(extra="forbid", arbitrary_types_allowed=True)

    llm: Runnable[LanguageModelInput, AIMessage] | None = Field(None, repr=False)  # a tracer is given this repr
    streaming: bool = False
    """If this is set, `invoke` streams to the callbacks, as on LangChain's other models."""
    tool_schemas: list[dict[str, Any]] = Field(default_factory=list, repr=False)
    """These are bound to the wrapped model, and count against the window."""

    @model_validator(mode="after")
    def _publish_window(self) -> Self:
        """An engine's own window is left out unless given, since reading it may take a download."""
        if self.profile is None and (window := self.window if self.model else self._window()):
            wrapped = getattr(self.llm, "profile", None) or ModelProfile()
            self.profile = wrapped | {"max_input_tokens": window}
        return self

    @property
    def _llm_type(self) -> str:
        return "trimetric"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        """These go to tracers and key the response cache, so they have all that changes an answer and no secret."""
        own = {name: getattr(self, name) for name in WrapperKeywords.model_fields.keys() - {"api_key"}}
        described = {"llm": self.llm and fingerprint(self.llm), "compressor": repr(self.compressor)}
        return dict(sorted((own | described | {"tools": self.tool_schemas}).items()))

    def get_token_ids(self, text: str) -> list[int]:
        return self.engine.encode(text) if self.model else encode_default(text)

    def get_num_tokens_from_messages(self, messages: list[BaseMessage], tools: Sequence[Any] | None = None) -> int:
        count = self.engine.count_messages if self.model else estimate_tokens
        return count(for_template(to_turns(messages)), tool_schemas(tools or ()))

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: Any = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        kwargs |= {} if tool_choice is None else {"tool_choice": tool_choice}
        if self.llm is None:
            return self.bind(**tool_options(tools, **kwargs))
        bound = cast(BaseChatModel, self.llm).bind_tools(tools, **kwargs)
        answer_schemas = [schema] if (schema := kwargs.get("response_format")) else []
        return self.model_copy(update={"llm": bound, "tool_schemas": tool_schemas([*tools, *answer_schemas])})

    def with_structured_output(self, schema: Any = None, **kwargs: Any) -> Runnable[LanguageModelInput, Any]:
        if self.llm is None:
            return held_to_schema(self, schema, **kwargs)
        options = self._options({})
        llm, rest = configured(self.llm, options)
        schemas = tool_schemas([*kwargs.get("tools", ()), *([schema] if schema else [])])
        counting = self.model_copy(update={"tool_schemas": schemas})

        def fit_prompt(prompt: LanguageModelInput) -> list[BaseMessage]:
            return counting._prepare(self._convert_input(prompt).to_messages(), options)[0]

        return RunnableLambda(fit_prompt).pipe(llm.with_structured_output(schema, **kwargs).bind(**rest))

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        if self.llm is None:
            return generate_from_stream(self._stream(messages, stop, **kwargs))
        options = self._options(kwargs | {"stop": stop})
        sent, fitted = self._prepare(messages, options)
        return _result(self._wrapped(options).invoke(sent, _UNTRACED), fitted)

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: AsyncCallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        if self.llm is None:
            return await agenerate_from_stream(self._astream(messages, stop, **kwargs))
        options = self._options(kwargs | {"stop": stop})
        sent, fitted = await asyncio.to_thread(self._prepare, messages, options)
        return _result(await self._wrapped(options).ainvoke(sent, _UNTRACED), fitted)

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        options = self._options(kwargs | {"stop": stop})
        sent, fitted = self._prepare(messages, options)
        if self.llm is None:
            for delta in self.engine.stream(fitted.messages, self._sampling(options)):
                yield self._chunk(delta, fitted)
        else:
            for position, message in enumerate(self._wrapped(options).stream(sent, _UNTRACED)):
                yield _as_chunk(message, {} if position else {METADATA_KEY: fitted.note})

    async def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: AsyncCallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        options = self._options(kwargs | {"stop": stop})
        sent, fitted = await asyncio.to_thread(self._prepare, messages, options)
        if self.llm is None:
            async with aclosing(self.engine.astream(fitted.messages, self._sampling(options))) as deltas:
                async for delta in deltas:
                    yield self._chunk(delta, fitted)
        else:
            note = {METADATA_KEY: fitted.note}
            async for message in self._wrapped(options).astream(sent, _UNTRACED):
                yield _as_chunk(message, note)
                note = {}

    def _prepare(self, messages: list[BaseMessage], options: dict[str, Any]) -> tuple[list[BaseMessage], FittedPrompt]:
        turns = to_turns(messages)
        try:
            fitted = self._fit(turns, options, [*self.tool_schemas, *options.get("tools", ())])
        except BudgetError as error:
            raise PromptOverflowError(*error.args) from None
        return assembled(fitted.assembly, turns, messages), fitted

    def _chunk(self, delta: Delta, fitted: FittedPrompt) -> ChatGenerationChunk:
        calls = [tool_call_chunk(index=at, id=call_id, name=name, args=args) for at, call_id, name, args in delta.calls]
        if not delta.finish_reason:
            return ChatGenerationChunk(message=AIMessageChunk(content=delta.text, tool_call_chunks=calls))
        message = AIMessageChunk(
            content=delta.text,
            tool_call_chunks=calls,
            chunk_position="last",
            response_metadata={
                "finish_reason": delta.finish_reason,
                "model_name": self.model,
                METADATA_KEY: fitted.note,
            },
            usage_metadata={
                "input_tokens": delta.prompt_tokens,
                "output_tokens": delta.completion_tokens,
                "total_tokens": delta.prompt_tokens + delta.completion_tokens,
                "input_token_details": {"cache_read": delta.cached_tokens},
            },
        )
        return ChatGenerationChunk(message=message)

    def _wrapped(self, options: dict[str, Any]) -> Runnable[LanguageModelInput, AIMessage]:
        llm, rest = configured(self.llm, options)
        return cast(Runnable[LanguageModelInput, AIMessage], llm.bind(**rest))

    def _wrapped_limits(self) -> ModelLimits:
        return read_limits(self.llm, self.profile)


def _as_chunk(message: AIMessage, metadata: dict[str, Any]) -> ChatGenerationChunk:
    """A model that cannot stream gives a whole message instead of chunks."""
    if not isinstance(message, AIMessageChunk):
        message = AIMessageChunk(**message.model_dump(exclude={"type"}))
    chunk = message.model_copy(update={"response_metadata": message.response_metadata | metadata})
    return ChatGenerationChunk(message=chunk)


def _result(message: AIMessage, fitted: FittedPrompt) -> ChatResult:
    metadata = message.response_metadata | {METADATA_KEY: fitted.note}
    return ChatResult(generations=[ChatGeneration(message=message.model_copy(update={"response_metadata": metadata}))])
