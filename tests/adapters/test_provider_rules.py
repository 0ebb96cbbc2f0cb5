"""Every request of a long agent run, as the provider's own package builds it, against its documented rules."""

import hashlib
import json
from itertools import pairwise

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

import samples
from chats import check_anthropic, check_order, check_responses
from langchain_trimetric import TriMetricMiddleware
from providers import anthropic, bedrock, gemini, openai, openai_responses, request_of

STEPS = 6  # calls for each of the user's messages
ASKED = ["Check the orders.", "Never cancel one. Go on.", "What was the sum of B-4177?", "Thanks. Check again."]


def read(page: int) -> str:
    """Read a page."""
    return json.dumps(samples.orders(120)) if page == 2 else samples.prose(12, page)


def signature(request, messages):
    prefix = json.dumps([request.get("system"), request.get("tools"), messages], sort_keys=True)
    return hashlib.sha256(prefix.encode()).hexdigest()


def check_thinking(request):
    """A block is valid only after the very text that it was made after. Returns how many the request has."""
    signed = [
        (at, block.get("signature") or block["reasoningContent"]["reasoningText"]["signature"])
        for at, message in enumerate(request["messages"])
        for block in message["content"]
        if isinstance(block, dict) and ("signature" in block or "reasoningContent" in block)
    ]
    assert all(given == signature(request, request["messages"][:at]) for at, given in signed)
    return len(signed)


def claude(request):
    check_anthropic(request["messages"])
    check_thinking(request)
    return [{"type": "thinking", "thinking": "Hm.", "signature": signature(request, request["messages"])}]


def converse(request):
    messages = request["messages"]
    assert [message["role"] for message in messages] == ["user", "assistant"] * (len(messages) // 2) + ["user"]
    assert all(block["text"].strip() for message in messages for block in message["content"] if "text" in block)
    for before, after in pairwise(messages):
        calls = [block["toolUse"]["toolUseId"] for block in before["content"] if "toolUse" in block]
        assert calls == [block["toolResult"]["toolUseId"] for block in after["content"] if "toolResult" in block]
    check_thinking(request)
    reasoning = {"text": "Hm.", "signature": signature(request, messages)}
    return [{"type": "reasoning_content", "reasoning_content": reasoning}]


def chat_completions(request):
    check_order(request["messages"])
    return []


def responses(request):
    check_responses(request["input"])
    return [{"type": "reasoning", "id": f"rs_{len(str(request))}", "summary": [], "encrypted_content": "abcd"}]


def generate_content(request):
    """A turn of calls follows one of the user or of results, and is followed by one result for each call."""
    contents = request["contents"]
    assert contents[0].role == contents[-1].role == "user"
    for before, after in pairwise(contents):
        calls = [part.function_call.name for part in before.parts if part.function_call]
        assert calls == [part.function_response.name for part in after.parts if part.function_response]
        assert "user" in (before.role, after.role)
    return []


RULES = {
    openai: chat_completions,
    openai_responses: responses,
    anthropic: claude,
    gemini: generate_content,
    bedrock: converse,
}


def run(model, check, **settings):
    """The requests of the run. The model is never called, and its replies are written here."""
    requests = []

    @wrap_model_call
    def scripted(request, handler):
        requests.append(request_of(handler, request))
        number, reasoning = len(requests), check(requests[-1])
        calls = [{"name": "read", "args": {"page": number}, "id": f"call_{number}"}] * bool(number % STEPS)
        return AIMessage([*reasoning, {"type": "text", "text": samples.prose(2, number)}], tool_calls=calls)

    middleware = [TriMetricMiddleware(**settings), scripted]
    agent = create_agent(model, [read], system_prompt=SystemMessage("You check orders."), middleware=middleware)
    messages = []
    for text in ASKED:
        messages = agent.invoke({"messages": [*messages, HumanMessage(text)]})["messages"]
    return requests


@pytest.mark.parametrize("provider", RULES)
@pytest.mark.parametrize("settings", [{"max_tokens": 2200}, {"max_tokens": 3000, "max_tool_tokens": 150}])
def test_every_request_follows_the_providers_rules(provider, settings, monkeypatch):
    requests = run(provider(monkeypatch), RULES[provider], **settings)
    assert len(requests) == STEPS * len(ASKED)
    assert samples.prose(12, 3) not in str(requests[-1])


def test_thinking_that_is_still_valid_stays(monkeypatch):
    tight, roomy = (run(anthropic(monkeypatch), claude, max_tokens=tokens) for tokens in (3000, 50_000))
    assert list(map(check_thinking, roomy)) == list(range(len(roomy)))
    assert max(map(check_thinking, tight[STEPS:])) >= 3


@pytest.mark.parametrize(("provider", "margin"), [(anthropic, 1.61), (openai, 1.01)])
def test_the_window_leaves_room_for_the_answer_and_for_the_models_tokenizer(provider, margin, monkeypatch):
    model = provider(monkeypatch, max_tokens=3000, profile={"max_input_tokens": 12_000})
    agent = create_agent(model, [], middleware=[TriMetricMiddleware(recall_tool=None)])
    document = " ".join(f"The key to room {number} is kept on hook {number * 7}." for number in range(2000))
    request = request_of(agent.invoke, {"messages": f"<context>{document}</context>\nList every key."})
    assert margin * samples.count(request["messages"][0]["content"]) <= 9000
