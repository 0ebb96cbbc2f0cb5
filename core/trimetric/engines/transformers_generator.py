"""Runs a model on plain transformers, so that a laptop runs the whole chain. Requests take turns."""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from trimetric.engines import gpu
from trimetric.engines.interface import Delta, Messages, Sampling
from trimetric.engines.local_model import LocalModel, loader_options
from trimetric.engines.transformers_tools import parse_answer

_OVERFLOW_IN_FLOAT16 = ("gemma", "glm4", "t5", "mt5")  # the first two are on vLLM's list


class TransformersGenerator:
    is_alive = True

    def __init__(self, model: LocalModel) -> None:
        from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

        self._model = model
        options = {"dtype": _dtype(model.config), "trust_remote_code": False} | loader_options(model.spec)
        kind = AutoModelForSeq2SeqLM if model.config.is_encoder_decoder else AutoModelForCausalLM
        load: Callable[..., Any] = kind.from_pretrained
        self._network = load(model.spec.model, **options)
        if gpu.has_gpu() and "device_map" not in options:
            self._network.to("cuda")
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

        prompt = self._model.prompt_ids(messages, sampling.tools)
        lead = 1 if self._model.config.is_encoder_decoder else len(prompt)  # the tokens before the answer
        answer = _Answer(self._model.tokenizer, sampling.stop)

        def after_each_token(ids: torch.Tensor, _scores: object, **_: object) -> torch.Tensor:
            # An answer that may hold a call is given out only once it has been parsed.
            if (text := answer.advance(ids[0, lead:].tolist())) and not sampling.may_call:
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
        text, calls = parse_answer(self._model, prompt, output, sampling) if sampling.may_call else (rest, ())
        is_cut = len(output) == sampling.max_tokens and not answer.is_stopped
        text = answer.before_stop(text) if sampling.may_call else text
        emit(Delta(text, "length" if is_cut else "stop", len(prompt), len(output), calls=calls))


def _dtype(config: Any) -> str:
    """Half precision is for a GPU, and only in a format that the card has and the model is stable in."""
    import torch

    if not gpu.has_gpu():
        return "float32"
    if config.dtype != torch.float16 and torch.cuda.is_bf16_supported(including_emulation=False):
        return "bfloat16"
    return "float32" if config.model_type.startswith(_OVERFLOW_IN_FLOAT16) else "float16"


def _by_head(_module: object, _inputs: object, bias: Any) -> Any:
    """Lay out T5's position bias as attention reads it. Otherwise each layer copies it, for a third of the time."""
    return bias.permute(2, 0, 1).contiguous().permute(1, 2, 0)


class _Answer:
    """Gives out text only once it can be neither half a character nor the start of a stop string."""

    def __init__(self, tokenizer: Any, stops: tuple[str, ...]) -> None:
        self._tokenizer, self._stops = tokenizer, stops
        self._sent = 0
        self.is_stopped = False

    def before_stop(self, text: str) -> str:
        return text[: min((at for stop in self._stops if (at := text.find(stop)) >= 0), default=None)]

    def advance(self, ids: list[int], is_final: bool = False) -> str:
        text: str = self._tokenizer.decode(ids, skip_special_tokens=True)
        if (end := len(self.before_stop(text))) < len(text):
            self.is_stopped = True
        else:
            end = len(text) if is_final else len(text.rstrip("\ufffd")) - max(map(len, self._stops), default=1) + 1
        fresh, self._sent = text[self._sent : max(end, 0)], max(end, self._sent)
        return fresh
