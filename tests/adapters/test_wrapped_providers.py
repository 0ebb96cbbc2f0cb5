"""`ChatTriMetric` around the providers' real classes. Each builds its request, which is caught instead of sent."""

import json

import pytest
from langchain.agents import create_agent
from langchain_core.callbacks import BaseCallbackHandler
from pydantic import BaseModel

import samples
from langchain_trimetric import ChatTriMetric
from providers import SECRET, anthropic, bedrock, gemini, openai, openai_responses, request_of

FACT = "The lighthouse key is kept at the bakery."
PROMPT = f"<context>{' '.join([*samples.passages(40), FACT])}</context>\nWhere is the lighthouse key kept?"


class Place(BaseModel):
    """A place in town."""

    name: str


ANSWER_LIMITS = {
    openai: "max_completion_tokens",
    openai_responses: "max_output_tokens",
    anthropic: "max_tokens",
    gemini: "max_output_tokens",
    bedrock: "maxTokens",
}
WAYS = {
    "invoke": lambda chat: chat.invoke(PROMPT),
    "stream": lambda chat: list(chat.stream(PROMPT)),
    "tools": lambda chat: chat.bind_tools([Place]).invoke(PROMPT),
    "structured": lambda chat: chat.with_structured_output(Place).invoke(PROMPT),
    "structured with raw": lambda chat: chat.with_structured_output(Place, include_raw=True).invoke(PROMPT),
    "agent": lambda chat: create_agent(chat, [], response_format=Place).invoke({"messages": PROMPT}),
}


def prompt_of(request):
    return str(next(request[key] for key in ("messages", "input", "contents") if key in request))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("provider", ANSWER_LIMITS)
def test_the_limits_reach_the_provider(provider, way, monkeypatch):
    llm = provider(monkeypatch)
    request = request_of(WAYS[way], ChatTriMetric(llm=llm, window=1200, max_tokens=20))
    assert request[ANSWER_LIMITS[provider]] == 20
    assert FACT in prompt_of(request)
    assert samples.count(prompt_of(request)) < 1200 < samples.count(PROMPT)
    assert ("Place" in json.dumps(request, default=str)) == (way not in ("invoke", "stream"))
    assert request_of(llm.invoke, "Hi").get(ANSWER_LIMITS[provider]) != 20  # the wrapped model is as it was


@pytest.mark.parametrize("provider", ANSWER_LIMITS)
def test_the_models_own_limit_is_left_room_for_and_a_calls_replaces_it(provider, monkeypatch):
    chat = ChatTriMetric(llm=provider(monkeypatch, max_tokens=1000), window=2000)
    own, of_call = request_of(chat.invoke, PROMPT), request_of(chat.invoke, PROMPT, max_tokens=20)
    assert (own[ANSWER_LIMITS[provider]], of_call[ANSWER_LIMITS[provider]]) == (1000, 20)
    assert samples.count(prompt_of(own)) < min(1050, samples.count(prompt_of(of_call)))


def test_claudes_default_answer_does_not_take_the_whole_window(monkeypatch):
    request = request_of(ChatTriMetric(llm=anthropic(monkeypatch), window=20_000).invoke, "Hi")
    assert request["max_tokens"] == 10_000


def test_sampling_settings_reach_structured_output(monkeypatch):
    chat = ChatTriMetric(llm=gemini(monkeypatch), temperature=0.25, top_p=0.5, stop=["END"])
    request = request_of(WAYS["structured"], chat)
    assert (request["temperature"], request["top_p"], request["stop_sequences"]) == (0.25, 0.5, ["END"])


def test_a_stated_window_keeps_the_share_that_only_the_answer_may_use(monkeypatch):
    llm = openai(monkeypatch, profile={"max_input_tokens": 2000, "max_output_tokens": 800})
    assert samples.count(prompt_of(request_of(ChatTriMetric(llm=llm, max_tokens=20).invoke, PROMPT))) < 1250


def test_no_tracer_sees_the_wrapped_models_headers(monkeypatch):
    shown = []

    class Tracer(BaseCallbackHandler):
        def on_chat_model_start(self, *arguments, **keywords):
            shown.append((arguments, keywords))

    chat = ChatTriMetric(llm=openai(monkeypatch, default_headers={"X-Key": SECRET}))
    request_of(chat.invoke, "Hi", {"callbacks": [Tracer()]})
    assert shown
    assert SECRET not in repr([chat, shown])
