"""Runs vLLM's `AsyncLLM`. Its offline `LLM` class aborts the process when threads share it."""

import asyncio
import os
import sys
import uuid
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from trimetric.engines import gpu
from trimetric.engines.environment import changes_undone
from trimetric.engines.hub import source_folder
from trimetric.engines.interface import Delta, Messages, Sampling, call_pieces
from trimetric.engines.local_model import LocalModel, hub_options, loader_options
from trimetric.engines.memory import GB, check_utilization
from trimetric.engines.vllm_parsers import Parsers, chat_request

# Left alone, vLLM reports usage and listens on the outward interface.
_PRIVATE = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
}
# With any of these options, the files on disk do not tell what one GPU must hold, and vLLM's own check has to do.
_RESIZING = ("parallel", "quantization", "offload", "kv_cache", "load_format", "hf_overrides")
_CPU_CACHED_WINDOWS = 4


class VllmGenerator:
    def __init__(self, model: LocalModel) -> None:
        self._model = model
        with changes_undone():  # the engine's process inherits these settings, and vLLM adds more of its own
            os.environ.update(_PRIVATE)
            arguments = _arguments(model)
            from vllm.engine.arg_utils import AsyncEngineArgs
            from vllm.v1.engine.async_llm import AsyncLLM

            self._llm = AsyncLLM.from_engine_args(AsyncEngineArgs(**arguments))
        if arguments["max_model_len"] < 0:  # vLLM has fitted the window to its memory
            vars(model)["window"] = min(self._llm.model_config.max_model_len, model.spec.window or sys.maxsize)
        self._parsers = Parsers(model, self._llm)

    @property
    def is_alive(self) -> bool:
        return not self._llm.errored

    async def generate(self, messages: Messages, sampling: Sampling) -> AsyncIterator[Delta]:
        ids, request, parser = await asyncio.to_thread(self._prepare, messages, sampling)
        prompt, parameters = (
            {"type": "token", "prompt_token_ids": ids},
            request.to_sampling_params(sampling.max_tokens, {}),
        )
        generated = 0
        async for output in self._llm.generate(prompt, parameters, uuid.uuid4().hex):
            (answer,) = output.outputs
            generated += len(answer.token_ids)
            text, calls = answer.text, None
            if parser:
                is_last = answer.finish_reason is not None
                parsed = parser.parse_delta(text, list(answer.token_ids), request, ids, finished=is_last)
                text, calls = (parsed.content, call_pieces(parsed)) if parsed else (None, None)
            cached = output.num_cached_tokens or 0
            yield Delta(text or "", answer.finish_reason, len(ids), generated, cached, calls or ())

    async def close(self) -> None:
        self._llm.shutdown()

    def _prepare(self, messages: Messages, sampling: Sampling) -> tuple[list[int], Any, Any]:
        """The parser adds the grammar that a forced call must follow to the request."""
        request = chat_request(messages, sampling)
        if parser := self._parsers.for_request(sampling, request.tools):
            request = parser.adjust_request(request)
        return self._model.prompt_ids(messages, sampling.tools), request, parser


def _arguments(model: LocalModel) -> dict[str, Any]:
    spec, window_bytes = model.spec, model.window * model.kv_bytes_per_token
    given = {name: value for name, value in loader_options(spec).items() if value is not None}
    own = {"model": spec.model, "max_model_len": model.window, "gpu_memory_utilization": spec.gpu_memory_utilization}
    arguments: dict[str, Any] = own | given
    if memory := gpu.memory():
        if not any(part in name for name in given for part in _RESIZING):
            weights = _weight_bytes(Path(source_folder(spec.model, **hub_options(spec))))
            check_utilization(arguments["gpu_memory_utilization"], memory.total / GB, weights / GB, window_bytes / GB)
    elif not gpu.has_gpu():  # there, utilisation would mean a share of all the machine's memory
        arguments.setdefault("kv_cache_memory_bytes", 2 * _CPU_CACHED_WINDOWS * window_bytes)
    return arguments


def _weight_bytes(folder: Path) -> int:
    """vLLM loads a float32 checkpoint in half precision."""
    size, config = sum(path.stat().st_size for path in folder.glob("model*.safetensors")), folder / "config.json"
    return size // 2 if config.exists() and b'dtype": "float32"' in config.read_bytes() else size
