"""Reads tool calls with transformers' own response templates. That library cannot constrain an answer."""

import json
import uuid
from contextlib import suppress
from typing import Any

from trimetric.engines.interface import CallPiece, Sampling
from trimetric.engines.local_model import LocalModel

_ADVICE = "use vLLM or a server, or wrap another model with llm="


def response_template(model: LocalModel) -> Any:
    """Return the description of the model's answers that the options, its tokenizer or transformers has, if any."""
    template = model.spec.options.get("response_template") or getattr(model.tokenizer, "response_template", None)
    with suppress(ImportError):  # older releases know no templates but the tokenizers' own
        from transformers.cli.serving.utils import get_response_template

        template = template or get_response_template(model.tokenizer, model.config)
    return template


def check_supported(model: LocalModel, sampling: Sampling) -> None:
    if sampling.must_call or sampling.response_format:
        raise NotImplementedError(f"transformers can force neither a tool call nor a schema on an answer; {_ADVICE}")
    if sampling.may_call and not response_template(model):
        raise NotImplementedError(
            f"transformers cannot read the tool calls of {model.spec.model}, which has no response template; {_ADVICE}"
        )


def parse_answer(
    model: LocalModel, prompt: list[int], answer: list[int], sampling: Sampling
) -> tuple[str, tuple[CallPiece, ...]]:
    """Split a whole answer into its text and its tool calls."""
    tokenizer, tools = model.tokenizer, list(sampling.tools)
    try:
        message = tokenizer.parse_response(answer, response_template(model), prefix=prompt, tools=tools)
        functions = [call["function"] for call in message.get("tool_calls") or ()]
        calls = tuple(
            CallPiece(position, f"call_{uuid.uuid4().hex}", function["name"], _as_text(function["arguments"]))
            for position, function in enumerate(functions)
        )
    except (KeyError, TypeError, ValueError):  # the model wrote a broken call, or was cut short inside one
        return tokenizer.decode(answer, skip_special_tokens=True), ()
    return message.get("content") or "", calls


def _as_text(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
