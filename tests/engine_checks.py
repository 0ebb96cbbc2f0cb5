"""What every engine must do with a real model. A subclass gives the `options` fixture, the wrappers' keywords."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import samples
from langchain_trimetric import ChatTriMetric
from llamaindex_trimetric import TriMetricLLM
from trimetric import BudgetError, Compressor
from trimetric.engines.interface import Sampling

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WINDOW = 384
TOOL_TEMPLATE = Path(__file__).parent / "engines" / "tool_template.jinja"  # the model's own has no tools
CAPITALS = {
    "France": "Paris", "Italy": "Rome", "Spain": "Madrid", "Japan": "Tokyo",
    "Germany": "Berlin", "Russia": "Moscow", "Egypt": "Cairo", "China": "Beijing",
}  # fmt: skip
FACT = "The lighthouse key is kept at the bakery."
HUGE = "\n\n".join([*samples.passages(18), FACT, *samples.passages(18, seed=1)])
HUGE_PROMPT = f"<context>\n{HUGE}\n</context>\nWhere is the lighthouse key kept?"
COUNTING = [{"role": "user", "content": "Write a long story about a dragon."}]


def asking(country):
    return f"What is the capital of {country}?"


class EngineChecks:
    @pytest.fixture
    def chat(self, options):
        return ChatTriMetric(**options, max_tokens=12)

    def test_both_wrappers_share_one_engine(self, chat, options):
        llm = TriMetricLLM(**options, max_tokens=14)
        assert llm.engine is chat.engine
        answer, completion = chat.invoke(asking("France")), llm.complete(asking("Italy"))
        assert "Paris" in answer.text
        assert "Rome" in completion.text
        assert answer.usage_metadata["input_tokens"] == chat.get_num_tokens_from_messages(
            chat._convert_input(asking("France")).to_messages()
        )
        assert answer.response_metadata["trimetric"]["engine"] == chat.engine.backend
        assert completion.additional_kwargs["completion_tokens"] > 0

    def test_eight_threads_each_get_their_own_answer(self, chat):
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(lambda country: chat.invoke(asking(country)).text, CAPITALS))
        assert [capital in answer for capital, answer in zip(CAPITALS.values(), answers, strict=True)] == [True] * 8

    def test_eight_async_streams_each_get_their_own_answer(self, chat, options):
        llm = TriMetricLLM(**options, max_tokens=12)

        async def ask(position, country):
            if position % 2:
                return [chunk.text async for chunk in chat.astream(asking(country))]
            return [response.delta async for response in await llm.astream_complete(asking(country))]

        async def ask_all():
            return await asyncio.gather(*(ask(*each) for each in enumerate(CAPITALS)))

        for capital, pieces in zip(CAPITALS.values(), asyncio.run(ask_all()), strict=True):
            assert capital in "".join(pieces)
            assert len(pieces) > 1

    def test_a_stop_string_ends_the_answer(self, chat):
        answer = chat.invoke(asking("France"), stop=["France is"])
        assert (answer.text, answer.response_metadata["finish_reason"]) == ("The capital of ", "stop")

    def test_leaving_a_stream_cancels_its_request(self, chat):
        stream = chat.engine.stream(COUNTING, Sampling(max_tokens=300))
        assert next(stream)
        stream.close()
        deadline = time.monotonic() + 30
        while chat.engine._requests and time.monotonic() < deadline:
            time.sleep(0.01)
        assert not chat.engine._requests
        assert "Rome" in chat.invoke(asking("Italy")).text

    @pytest.mark.parametrize("route", ["raw", "neural", "lexical"])
    def test_ten_windows_of_context_are_answered_on_every_route(self, options, route):
        chat = ChatTriMetric(**options, max_tokens=16, compressor=Compressor(route=route).warm_up())
        assert chat.get_num_tokens(HUGE) > 10 * WINDOW
        answer = chat.invoke(HUGE_PROMPT)
        assert "bakery" in answer.text
        assert WINDOW - 70 < answer.usage_metadata["input_tokens"] + 16 <= WINDOW
        assert answer.response_metadata["trimetric"]["route"] == route.replace("raw", "lexical")

    def test_an_answer_is_never_cut_short_in_silence(self, chat):
        with pytest.raises(BudgetError, match=f"room for {WINDOW}"):
            chat.engine.stream(COUNTING, Sampling(max_tokens=WINDOW - 5))
