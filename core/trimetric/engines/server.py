"""Any OpenAI-compatible server, such as `vllm serve`."""

from collections.abc import AsyncIterator, Sequence
from typing import Any

from trimetric.cache import lazy
from trimetric.engines.interface import Delta, EngineSpec, Messages, Sampling
from trimetric.text import cl100k
from trimetric.text.estimate import estimate_tokens


def _client_options(spec: EngineSpec) -> dict[str, Any]:
    """Each credential is given, or the client would send the ones that the environment holds for OpenAI."""
    credentials = {"api_key": spec.api_key or "none", "organization": "", "project": ""}
    return {"base_url": spec.base_url} | credentials | spec.options


class ServerModel:
    def __init__(self, spec: EngineSpec) -> None:
        self._spec = spec
        self._can_tokenize = True

    @lazy
    def _client(self) -> Any:
        import openai

        return openai.OpenAI(**_client_options(self._spec))

    @lazy
    def window(self) -> int:
        if self._spec.window:
            return self._spec.window
        served = {model.id: int(getattr(model, "max_model_len", None) or 0) for model in self._client.models.list()}
        if self._spec.model not in served:
            raise ValueError(f"the server has no model {self._spec.model!r}; it has {sorted(served)}")
        if not served[self._spec.model]:
            raise ValueError("the server does not say how long its context window is; pass window=")
        return served[self._spec.model]

    def encode(self, text: str) -> list[int]:
        """A stand-in for choosing text. `count_messages` decides whether the prompt fits."""
        return cl100k.reference().encode_ordinary(text)

    def count_messages(self, messages: Messages, tools: Sequence[Any] = ()) -> int:
        """Exact where the server has vLLM's `/tokenize`, and otherwise an estimate with a margin."""
        import openai

        if self._can_tokenize:
            url = str(self._client.base_url).rstrip("/").removesuffix("/v1") + "/tokenize"
            try:
                body = {"model": self._spec.model, "messages": messages} | ({"tools": tools} if tools else {})
                return int(self._client.post(url, body=body, cast_to=object)["count"])
            except (openai.APIStatusError, KeyError, TypeError) as error:
                if getattr(error, "status_code", 404) not in (400, 404, 405, 422):
                    raise
                self._can_tokenize = False
        return estimate_tokens(messages, tools)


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
            max_tokens=sampling.max_tokens,
            temperature=sampling.temperature,
            top_p=sampling.top_p,
            stop=list(sampling.stop) or None,
            stream=True,
            stream_options={"include_usage": True},
        )
        finish_reason, counts = None, (0, 0, 0)
        async with stream:
            async for chunk in stream:
                if usage := chunk.usage:
                    cached = getattr(usage.prompt_tokens_details, "cached_tokens", None) or 0
                    counts = usage.prompt_tokens, usage.completion_tokens, cached
                for choice in chunk.choices:
                    finish_reason = choice.finish_reason or finish_reason
                    if choice.delta.content:
                        yield Delta(choice.delta.content)
        if finish_reason:
            yield Delta("", finish_reason, *counts)

    async def close(self) -> None:
        await self._client.close()
