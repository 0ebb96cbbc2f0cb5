"""Talks to any OpenAI-compatible server, such as `vllm serve`."""

import os
import time
from collections.abc import AsyncIterator, Sequence
from functools import cached_property
from typing import Any

from trimetric.engines.credentials import revealed
from trimetric.engines.interface import Delta, EngineSpec, Messages, Sampling, call_pieces
from trimetric.text import cl100k
from trimetric.text.estimate import estimate_tokens
from trimetric.text.tokens import Count

_NO_SUCH_PATH = (404, 405, 501)
_TOKENIZE_PAUSE_S = 60  # before a server that seems to have no /tokenize is asked again


def _client_options(spec: EngineSpec) -> dict[str, Any]:
    """Each credential is given, or the client would send the ones that the environment holds for OpenAI."""
    import openai

    credentials = {"api_key": revealed(spec.api_key) or "none", "organization": "", "project": ""}
    options: dict[str, Any] = {"base_url": spec.base_url} | credentials | revealed(spec.options)
    headers = dict(options.get("default_headers") or {})
    given = {name.lower() for name in headers}
    for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines():
        if (name := line.partition(":")[0].strip()) and name.lower() not in given:
            headers[name] = f"Bearer {options['api_key']}" if name.lower() == "authorization" else openai.Omit()
    return options | {"default_headers": headers}


class ServerModel:
    def __init__(self, spec: EngineSpec) -> None:
        self.spec = spec
        self._has_tokenized = False
        self._tokenize_from = 0.0

    @cached_property
    def _client(self) -> Any:
        import openai

        return openai.OpenAI(**_client_options(self.spec))

    @cached_property
    def window(self) -> int:
        if self.spec.window:
            return self.spec.window
        with self.spec.hiding_secrets():
            served = {model.id: int(getattr(model, "max_model_len", None) or 0) for model in self._client.models.list()}
        if self.spec.model not in served:
            raise ValueError(f"the server has no model {self.spec.model!r}; it has {sorted(served)}")
        if not served[self.spec.model]:
            raise ValueError("the server does not say how long its context window is; pass window=")
        return served[self.spec.model]

    @property
    def count(self) -> Count:
        """This stands in for the server's tokenizer as text is chosen. `count_messages` decides what fits."""
        return cl100k.count

    def encode(self, text: str) -> list[int]:
        return cl100k.encode_default(text)

    def count_messages(self, messages: Messages, tools: Sequence[Any] = ()) -> int:
        """The count is exact if the server's `/tokenize` takes the prompt, and otherwise an estimate with a margin."""
        with self.spec.hiding_secrets():
            count = self._tokenize(messages, tools) if time.monotonic() >= self._tokenize_from else None
        return estimate_tokens(messages, tools) if count is None else count

    def _tokenize(self, messages: Messages, tools: Sequence[Any]) -> int | None:
        import openai

        url = str(self._client.base_url).rstrip("/").removesuffix("/v1") + "/tokenize"
        # Unlike its chat completions, vLLM's /tokenize knows reasoning only by this name.
        renamed = [
            each | {"reasoning": each["reasoning_content"]} if "reasoning_content" in each else each
            for each in messages
        ]
        body = {"model": self.spec.model, "messages": renamed} | ({"tools": list(tools)} if tools else {})
        try:
            count = int(self._client.post(url, body=body, cast_to=object)["count"])
        except (openai.APIStatusError, KeyError, TypeError) as error:
            if not self._has_tokenized and getattr(error, "status_code", 404) in _NO_SUCH_PATH:
                self._tokenize_from = time.monotonic() + _TOKENIZE_PAUSE_S
            return None
        self._has_tokenized = True
        return count


class ServerGenerator:
    is_alive = True

    def __init__(self, spec: EngineSpec) -> None:
        import openai

        self._model = spec.model
        self._client: Any = openai.AsyncOpenAI(**_client_options(spec))

    async def generate(self, messages: Messages, sampling: Sampling) -> AsyncIterator[Delta]:
        stream = await self._client.chat.completions.create(
            model=self._model,
            messages=messages,
            stream=True,
            stream_options={"include_usage": True},
            **sampling.as_request(),
        )
        finish_reason, counts = None, (0, 0, 0)
        async with stream:
            async for chunk in stream:
                if usage := chunk.usage:
                    cached = getattr(usage.prompt_tokens_details, "cached_tokens", None) or 0
                    counts = usage.prompt_tokens, usage.completion_tokens, cached
                for choice in chunk.choices:
                    finish_reason = choice.finish_reason or finish_reason
                    if choice.delta and (choice.delta.content or choice.delta.tool_calls):
                        yield Delta(choice.delta.content or "", calls=call_pieces(choice.delta))
        if finish_reason:
            yield Delta("", finish_reason, *counts)

    async def close(self) -> None:
        await self._client.close()
