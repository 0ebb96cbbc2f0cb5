"""vLLM's `AsyncLLM`. Its offline `LLM` class aborts the process when threads share it."""

import os
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path

from trimetric.engines import gpu
from trimetric.engines.hub import source_folder
from trimetric.engines.interface import Delta, Messages, Sampling
from trimetric.engines.local_model import LocalModel
from trimetric.engines.memory import GB, check_utilization

# Left alone, vLLM reports usage and listens on the outward interface.
_PRIVATE = {"VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
_CPU_CACHED_WINDOWS = 4


class VllmGenerator:
    def __init__(self, model: LocalModel) -> None:
        spec = model.spec
        self._model = model
        window_bytes = model.window * model.kv_bytes_per_token
        arguments = {"gpu_memory_utilization": spec.gpu_memory_utilization}
        if memory := gpu.memory():
            weights = sum(path.stat().st_size for path in Path(source_folder(spec.model)).glob("*.safetensors"))
            check_utilization(spec.gpu_memory_utilization, memory.total / GB, weights / GB, window_bytes / GB)
        elif not gpu.has_gpu():  # there, utilisation would mean a share of all the machine's memory
            arguments["kv_cache_memory_bytes"] = 2 * _CPU_CACHED_WINDOWS * window_bytes
        with _private_environment():
            from vllm.engine.arg_utils import AsyncEngineArgs
            from vllm.v1.engine.async_llm import AsyncLLM

            self._llm = AsyncLLM.from_engine_args(
                AsyncEngineArgs(model=spec.model, max_model_len=model.window, **arguments | spec.options)
            )

    @property
    def is_alive(self) -> bool:
        return not self._llm.errored

    async def generate(self, messages: Messages, sampling: Sampling) -> AsyncIterator[Delta]:
        from vllm.sampling_params import RequestOutputKind, SamplingParams

        ids = self._model.prompt_ids(messages)
        parameters = SamplingParams(
            max_tokens=sampling.max_tokens,
            temperature=sampling.temperature,
            top_p=sampling.top_p,
            stop=list(sampling.stop),
            output_kind=RequestOutputKind.DELTA,
        )
        generated = 0
        async for output in self._llm.generate(
            {"type": "token", "prompt_token_ids": ids}, parameters, uuid.uuid4().hex
        ):
            (answer,) = output.outputs
            generated += len(answer.token_ids)
            yield Delta(answer.text, answer.finish_reason, len(ids), generated, output.num_cached_tokens or 0)

    async def close(self) -> None:
        self._llm.shutdown()


@contextmanager
def _private_environment() -> Iterator[None]:
    """The engine's process inherits these settings, and the caller's keeps neither them nor vLLM's own changes."""
    before = dict(os.environ)
    os.environ.update(_PRIVATE)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
