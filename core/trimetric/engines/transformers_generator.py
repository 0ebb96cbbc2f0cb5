"""A model on plain transformers, so that a laptop runs the whole chain. Requests take turns."""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from trimetric.engines import gpu
from trimetric.engines.interface import Delta, Messages, Sampling
from trimetric.engines.local_model import LocalModel


class TransformersGenerator:
    is_alive = True

    def __init__(self, model: LocalModel) -> None:
        from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

        self._model = model
        device, dtype = ("cuda", "float16") if gpu.has_gpu() else ("cpu", "float32")
        options = {"dtype": dtype, "trust_remote_code": False} | model.spec.options
        kind = AutoModelForSeq2SeqLM if model.config.is_encoder_decoder else AutoModelForCausalLM
        load: Callable[..., Any] = kind.from_pretrained
        self._network = load(model.spec.model, **options).to(device)
        for name, module in self._network.named_modules():
            if name.startswith("encoder.") and name.endswith("relative_attention_bias"):
                module.register_forward_hook(_by_head)
        self._worker = ThreadPoolExecutor(1, "trimetric-generate")
        self._busy = threading.Lock()

    async def generate(self, messages: Messages, sampling: Sampling) -> AsyncIterator[Delta]:
        loop, cancelled = asyncio.get_running_loop(), threading.Event()
        deltas: asyncio.Queue[Delta | None] = asyncio.Queue()

        def emit(delta: Delta) -> None:
            loop.call_soon_threadsafe(deltas.put_nowait, delta)

        def decode() -> None:
            with self._busy:
                self._decode(messages, sampling, emit, cancelled)

        work = loop.run_in_executor(self._worker, decode)
        work.add_done_callback(lambda _: deltas.put_nowait(None))
        try:
            while delta := await deltas.get():
                yield delta
            await work
        finally:
            cancelled.set()
            work.cancel()

    async def close(self) -> None:
        import torch

        self._worker.shutdown(wait=False, cancel_futures=True)
        while self._busy.locked():  # polled, because no thread can be started while the interpreter exits
            await asyncio.sleep(0.01)
        del self._network
        gc.collect()
        torch.cuda.empty_cache()

    def _decode(
        self, messages: Messages, sampling: Sampling, emit: Callable[[Delta], object], cancelled: threading.Event
    ) -> None:
        import torch

        prompt = self._model.prompt_ids(messages)
        lead = 1 if self._model.config.is_encoder_decoder else len(prompt)  # the tokens before the answer
        answer = _Answer(self._model.tokenizer, sampling.stop)

        def after_each_token(ids: torch.Tensor, _scores: object, **_: object) -> torch.Tensor:
            if text := answer.advance(ids[0, lead:].tolist()):
                emit(Delta(text))
            return torch.tensor([answer.is_stopped or cancelled.is_set()], device=ids.device)

        randomness = {"temperature": sampling.temperature, "top_p": sampling.top_p} if sampling.temperature else {}
        ids = torch.tensor([prompt], device=self._network.device)
        output = self._network.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=sampling.max_tokens,
            do_sample=bool(randomness),
            stopping_criteria=[after_each_token],
            **randomness,
        )[0, lead:].tolist()
        rest = answer.advance(output, is_final=True)
        is_cut = len(output) == sampling.max_tokens and not answer.is_stopped
        emit(Delta(rest, "length" if is_cut else "stop", len(prompt), len(output)))


def _by_head(_module: object, _inputs: object, bias: Any) -> Any:
    """T5's position bias, laid out as attention reads it. Otherwise every layer copies it, for a third of the time."""
    return bias.permute(2, 0, 1).contiguous().permute(1, 2, 0)


class _Answer:
    """Gives out text only once it can be neither half a character nor the start of a stop string."""

    def __init__(self, tokenizer: Any, stops: tuple[str, ...]) -> None:
        self._tokenizer, self._stops = tokenizer, stops
        self._sent = 0
        self.is_stopped = False

    def advance(self, ids: list[int], is_final: bool = False) -> str:
        text: str = self._tokenizer.decode(ids, skip_special_tokens=True)
        if found := [at for stop in self._stops if (at := text.find(stop)) >= 0]:
            self.is_stopped, end = True, min(found)
        else:
            end = len(text) if is_final else len(text.rstrip("\ufffd")) - max(map(len, self._stops), default=1) + 1
        fresh, self._sent = text[self._sent : max(end, 0)], max(end, self._sent)
        return fresh
