"""Chooses among vLLM's own parsers of tool calls and reasoning."""

import json
import logging
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from typing import Any

from trimetric.engines.interface import Messages, Sampling
from trimetric.engines.local_model import LocalModel

# A conversation with one tool call, by which a parser that understands a model's template is recognised.
_ARGUMENTS = {"city": "Oslo", "days": 3}
_PARAMETERS = {"type": "object", "properties": {"city": {"type": "string"}, "days": {"type": "integer"}}}
_TOOL = {"type": "function", "function": {"name": "forecast", "description": "Weather", "parameters": _PARAMETERS}}
_CALL = {"id": "call00001", "type": "function", "function": {"name": "forecast", "arguments": json.dumps(_ARGUMENTS)}}
_QUESTION = {"role": "user", "content": "Will it rain?"}
_TRIED_FIRST = ("hf", "hermes", "llama3_json", "mistral", "pythonic")  # others are variants of these, for one family

logger = logging.getLogger("trimetric")


def chat_request(messages: Messages, sampling: Sampling) -> Any:
    from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest

    return ChatCompletionRequest(messages=messages, stream=True, **sampling.as_request())


class Parsers:
    def __init__(self, model: LocalModel, llm: Any) -> None:
        self._model, self._llm = model, llm
        self._reasoning = model.spec.options.get("reasoning_parser")
        self._named = model.spec.options.get("tool_call_parser")

    def for_request(self, sampling: Sampling, tools: Any) -> Any:
        """Return a new parser for one answer, or None if the answer is plain text."""
        if not sampling.may_call:
            kind = self._kind(None)
        elif self._tool_parser:
            kind = self._kind(self._tool_parser)
        elif sampling.must_call:
            kind = self._json_kind
        else:
            raise NotImplementedError(
                f"none of vLLM's parsers reads the tool calls of {self._model.spec.model}'s chat template: force a "
                "call with tool_choice, or give the engine the options chat_template and tool_call_parser"
            )
        return kind and self._made(kind, tools)

    @cached_property
    def _tool_parser(self) -> str | None:
        """This is the parser that was named, or else the first that reads back a call as the template writes it."""
        from vllm.tool_parsers import ToolParserManager

        if self._named:
            return str(self._named)
        prompt = self._model.render([_QUESTION], [_TOOL])
        answered: Messages = [_QUESTION, {"role": "assistant", "content": "", "tool_calls": [_CALL]}]
        whole = self._model.render(answered, [_TOOL], add_generation_prompt=False)
        shared = sum(takewhile(bool, map(str.__eq__, prompt, whole)))  # the prompt may end in a prefilled opening
        answer = whole[shared:].partition(self._model.tokenizer.eos_token or "\0")[0]
        for name in dict.fromkeys([*_TRIED_FIRST, *ToolParserManager.list_registered()]):
            with suppress(Exception):  # most parsers refuse another family's tokenizer, each in its own way
                if self._reads(name, prompt, answer):
                    logger.info("tool calls are read by vLLM's %r parser", name)
                    return name
        return None

    def _reads(self, name: str, prompt: str, answer: str) -> bool:
        request = chat_request([_QUESTION], Sampling(tools=[_TOOL]))
        parser = self._made(self._kind(name), request.tools)
        parser.set_prompt_token_ids(self._model.encode(prompt))
        _, _, (call,) = parser.parse(answer, request, True, self._model.encode(answer))
        return bool(call.name == "forecast" and json.loads(call.arguments) == _ARGUMENTS)

    @cached_property
    def _json_kind(self) -> Any:
        """vLLM's base parser holds a forced call to plain JSON, which works with any model."""
        from vllm.parser.abstract_parser import DelegatingParser
        from vllm.tool_parsers import ToolParser

        return type("JsonParser", (self._kind(None) or DelegatingParser,), {"tool_parser_cls": ToolParser})

    def _kind(self, tool_parser: str | None) -> Any:
        from vllm.parser.parser_manager import ParserManager

        is_harmony = self._llm.model_config.hf_config.model_type == "gpt_oss"
        return ParserManager.get_parser(
            tool_parser_name=tool_parser,
            reasoning_parser_name=self._reasoning,
            enable_auto_tools=True,
            is_harmony=is_harmony,
            tool_strict_level=self._model.spec.options.get("tool_strict_level", "parameter"),  # valid arguments
        )

    def _made(self, kind: Any, tools: Any) -> Any:
        return kind(self._llm.get_tokenizer(), tools, model_config=self._llm.model_config)
