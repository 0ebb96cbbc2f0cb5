"""The LLM."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from typing import Any, Self

from llama_index.core.base.llms import generic_utils as convert
from llama_index.core.base.llms.types import (
    ChatMessage,
    ChatResponse,
    ChatResponseAsyncGen,
    ChatResponseGen,
    CompletionResponse,
    CompletionResponseAsyncGen,
    CompletionResponseGen,
    LLMMetadata,
)
from llama_index.core.llms import LLM
from llama_index.core.llms.callbacks import llm_chat_callback, llm_completion_callback
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.llms.llm import ToolSelection
from llama_index.core.prompts import PromptTemplate
from llama_index.core.types import Model, PydanticProgramMode
from pydantic import ConfigDict, Field, model_validator

from llamaindex_trimetric.component import StoredWhole
from llamaindex_trimetric.engine_chat import GrowingResponse, schema_option, selections, tool_request
from llamaindex_trimetric.messages import assembled, to_turns
from trimetric.adapters import METADATA_KEY, FittedPrompt, ModelLimits, WrapperKeywords

Options = dict[str, Any] | None


class TriMetricLLM(StoredWhole, WrapperKeywords, FunctionCallingLLM):
    """This LLM's prompt always fits its window.

    Example:
        TriMetricLLM(model="HuggingFaceTB/SmolLM2-135M-Instruct")  # on the shared engine
        TriMetricLLM(llm=OpenAI(...), compressor=Compressor(ratio=0.3))  # around any other
    """

    model_config = ConfigDict(extra="forbid", arbitrary_types_allowed=True)

    llm: LLM | None = Field(None, repr=False)  # LlamaIndex's models show their keys

    def __init__(self, **keywords: Any) -> None:
        super().__init__(**keywords)

    @model_validator(mode="after")
    def _choose_structured_output(self) -> Self:
        """On an engine, the prompt describes the schema and decoding is held to it, so no tool call is needed."""
        if self.model and self.pydantic_program_mode == PydanticProgramMode.DEFAULT:
            self.pydantic_program_mode = PydanticProgramMode.LLM
        return self

    @classmethod
    def class_name(cls) -> str:
        return "TriMetricLLM"

    @property
    def metadata(self) -> LLMMetadata:
        if self.llm:
            base = self.llm.metadata
        else:
            base = LLMMetadata(model_name=self.model or "", is_function_calling_model=self.engine.can_call_tools)
        limits = {"context_window": self._window(), "num_output": self._answer_tokens(self._options({}))}
        return base.model_copy(update=limits | {"is_chat_model": True})

    @llm_chat_callback()
    def chat(self, messages: Sequence[ChatMessage], **kwargs: Any) -> ChatResponse:
        if self.llm is None:
            return list(self._stream(messages, kwargs))[-1]
        sent, options, fitted = self._prepare(messages, kwargs)
        return _noted(self.llm.chat(sent, **options), fitted)

    @llm_chat_callback()
    async def achat(self, messages: Sequence[ChatMessage], **kwargs: Any) -> ChatResponse:
        if self.llm is None:
            return [response async for response in self._astream(messages, kwargs)][-1]
        sent, options, fitted = await asyncio.to_thread(self._prepare, messages, kwargs)
        return _noted(await self.llm.achat(sent, **options), fitted)

    @llm_chat_callback()
    def stream_chat(self, messages: Sequence[ChatMessage], **kwargs: Any) -> ChatResponseGen:
        return self._stream(messages, kwargs)

    @llm_chat_callback()
    async def astream_chat(self, messages: Sequence[ChatMessage], **kwargs: Any) -> ChatResponseAsyncGen:
        return self._astream(messages, kwargs)

    @llm_completion_callback()
    def complete(self, prompt: str, formatted: bool = False, **kwargs: Any) -> CompletionResponse:
        return convert.chat_response_to_completion_response(self.chat(_asked(prompt), **kwargs))

    @llm_completion_callback()
    async def acomplete(self, prompt: str, formatted: bool = False, **kwargs: Any) -> CompletionResponse:
        return convert.chat_response_to_completion_response(await self.achat(_asked(prompt), **kwargs))

    @llm_completion_callback()
    def stream_complete(self, prompt: str, formatted: bool = False, **kwargs: Any) -> CompletionResponseGen:
        return convert.stream_chat_response_to_completion_response(self._stream(_asked(prompt), kwargs))

    @llm_completion_callback()
    async def astream_complete(self, prompt: str, formatted: bool = False, **kwargs: Any) -> CompletionResponseAsyncGen:
        return convert.astream_chat_response_to_completion_response(self._astream(_asked(prompt), kwargs))

    def structured_predict(
        self, output_cls: type[Model], prompt: PromptTemplate, llm_kwargs: Options = None, **values: Any
    ) -> Any:
        return super().structured_predict(output_cls, prompt, self._held_to(output_cls, llm_kwargs), **values)

    async def astructured_predict(
        self, output_cls: type[Model], prompt: PromptTemplate, llm_kwargs: Options = None, **values: Any
    ) -> Any:
        return await super().astructured_predict(output_cls, prompt, self._held_to(output_cls, llm_kwargs), **values)

    def _structured_stream_call(
        self, output_cls: type[Model], prompt: PromptTemplate, llm_kwargs: Options = None, **values: Any
    ) -> Any:
        return super()._structured_stream_call(output_cls, prompt, self._held_to(output_cls, llm_kwargs), **values)

    async def _structured_astream_call(
        self, output_cls: type[Model], prompt: PromptTemplate, llm_kwargs: Options = None, **values: Any
    ) -> Any:
        options = self._held_to(output_cls, llm_kwargs)
        return await super()._structured_astream_call(output_cls, prompt, options, **values)

    def get_tool_calls_from_response(self, *arguments: Any, **kwargs: Any) -> list[ToolSelection]:
        read = selections if self.model else self._tool_caller().get_tool_calls_from_response
        return read(*arguments, **kwargs)

    def _prepare_chat_with_tools_compat(self, *arguments: Any, **kwargs: Any) -> dict[str, Any]:
        return self._prepare_chat_with_tools(*arguments, **kwargs)  # LlamaIndex's version would drop `tool_required`

    def _prepare_chat_with_tools(self, *arguments: Any, **kwargs: Any) -> dict[str, Any]:
        prepare = tool_request if self.model else self._tool_caller()._prepare_chat_with_tools_compat
        return prepare(*arguments, **kwargs)

    def _validate_chat_with_tools_response(self, response: ChatResponse, *rest: Any, **kwargs: Any) -> ChatResponse:
        if self.model:
            return response
        return self._tool_caller()._validate_chat_with_tools_response(response, *rest, **kwargs)

    def _held_to(self, output_cls: type[Model], options: Options) -> dict[str, Any]:
        is_held = self.model and self.engine.can_constrain and self.pydantic_program_mode == PydanticProgramMode.LLM
        return (schema_option(output_cls) if is_held else {}) | (options or {})

    def _stream(self, messages: Sequence[ChatMessage], kwargs: dict[str, Any]) -> ChatResponseGen:
        sent, options, fitted = self._prepare(messages, kwargs)
        if self.llm:
            yield from (_noted(response, fitted) for response in self.llm.stream_chat(sent, **options))
            return
        answer = GrowingResponse(options)
        for delta in self.engine.stream(fitted.messages, self._sampling(options)):
            yield _noted(answer.add(delta), fitted)

    async def _astream(self, messages: Sequence[ChatMessage], kwargs: dict[str, Any]) -> ChatResponseAsyncGen:
        sent, options, fitted = await asyncio.to_thread(self._prepare, messages, kwargs)
        if self.llm:
            async for response in await self.llm.astream_chat(sent, **options):
                yield _noted(response, fitted)
            return
        answer = GrowingResponse(options)
        async with aclosing(self.engine.astream(fitted.messages, self._sampling(options))) as deltas:
            async for delta in deltas:
                yield _noted(answer.add(delta), fitted)

    def _prepare(
        self, messages: Sequence[ChatMessage], kwargs: dict[str, Any]
    ) -> tuple[list[ChatMessage], dict[str, Any], FittedPrompt]:
        options, turns = self._options(kwargs), to_turns(messages)
        fitted = self._fit(turns, options, options.get("tools") or ())
        return assembled(fitted.assembly, turns, messages), options, fitted

    def _tool_caller(self) -> FunctionCallingLLM:
        if not isinstance(self.llm, FunctionCallingLLM):
            raise NotImplementedError("tools need a function-calling model to wrap: pass one as llm=")
        return self.llm

    def _wrapped_limits(self) -> ModelLimits:
        metadata = self.llm.metadata if self.llm else LLMMetadata()
        # A window that the model never set is LlamaIndex's placeholder, not a fact.
        window = metadata.context_window if "context_window" in metadata.model_fields_set else 0
        return ModelLimits(max(window, 0), max(metadata.num_output, 0), name=metadata.model_name)


def _asked(prompt: str) -> list[ChatMessage]:
    return [ChatMessage(role="user", content=prompt)]


def _noted(response: ChatResponse, fitted: FittedPrompt) -> ChatResponse:
    return response.model_copy(update={"additional_kwargs": response.additional_kwargs | {METADATA_KEY: fitted.note}})
