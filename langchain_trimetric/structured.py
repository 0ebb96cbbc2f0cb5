"""Tools and structured output on Trimetric's engine, which takes them in OpenAI's format."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.output_parsers import JsonOutputParser, PydanticOutputParser
from langchain_core.runnables import Runnable, RunnableMap, RunnablePassthrough
from langchain_core.utils.function_calling import convert_to_json_schema, convert_to_openai_tool
from langchain_core.utils.pydantic import is_basemodel_subclass

_CHOICES: dict[object, str] = {None: "auto", False: "auto", True: "required", "any": "required"}


def tool_options(
    tools: Sequence[Any], tool_choice: Any = None, strict: bool | None = None, **others: Any
) -> dict[str, Any]:
    """Turn the arguments of `bind_tools` into those of a call."""
    choice = tool_choice if isinstance(tool_choice, dict) else _CHOICES.get(tool_choice, tool_choice)
    return {"tools": [convert_to_openai_tool(tool, strict=strict) for tool in tools], "tool_choice": choice} | others


def held_to_schema(
    model: BaseChatModel,
    schema: Any,
    method: str = "json_schema",
    include_raw: bool = False,
    strict: bool | None = None,
) -> Runnable[LanguageModelInput, Any]:
    if method == "function_calling":
        return BaseChatModel.with_structured_output(model, schema, include_raw=include_raw)
    constrained = model.bind(
        response_format=_response_format(schema, method, strict),
        ls_structured_output_format={"kwargs": {"method": method}, "schema": schema} if schema else None,
    )
    is_pydantic = isinstance(schema, type) and is_basemodel_subclass(schema)
    parser = PydanticOutputParser(pydantic_object=schema) if is_pydantic else JsonOutputParser()
    if not include_raw:
        return constrained | parser
    parsed = RunnablePassthrough.assign(parsed=itemgetter("raw") | parser, parsing_error=lambda _: None)
    unparsed = RunnablePassthrough.assign(parsed=lambda _: None)
    return RunnableMap(raw=constrained) | parsed.with_fallbacks([unparsed], exception_key="parsing_error")


def _response_format(schema: Any, method: str, strict: bool | None) -> dict[str, Any]:
    if method == "json_mode":
        return {"type": "json_object"}
    if method != "json_schema":
        raise ValueError(f"method must be 'json_schema', 'function_calling' or 'json_mode', not {method!r}")
    # LangChain's conversion refuses a JSON schema that has no title.
    is_json_schema = isinstance(schema, dict) and schema.keys().isdisjoint(("function", "parameters", "input_schema"))
    converted = schema if is_json_schema else convert_to_json_schema(schema, strict=strict)
    described = {"name": "answer", "schema": converted} | ({} if strict is None else {"strict": strict})
    return {"type": "json_schema", "json_schema": described}
