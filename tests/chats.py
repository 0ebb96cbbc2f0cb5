"""Seeded, made-up conversations, and an independent statement of what makes one valid."""

import json
import random

import samples

SYSTEM = {"role": "system", "content": "You help the staff of a harbour. Be brief."}


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def tool_use(number, result, name="lookup", **arguments):
    call = {"id": f"call-{number}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": result},
    ]


def small_talk(turns, seed=0):
    return [(assistant if at % 2 else user)(samples.prose(2, seed * 10_000 + at)) for at in range(turns)]


def agent_run(rounds, seed=0):
    generator, messages = random.Random(seed), [SYSTEM]
    for number in range(rounds):
        messages.append(user(samples.sentence(generator)))
        if number % 2:
            messages += tool_use(
                number, json.dumps(samples.orders(generator.randint(2, 40))), order=f"B-{4100 + number}"
            )
        messages.append(assistant(samples.prose(3, generator.random())))
    return messages


def requests(messages):
    """The prefixes that an application would send."""
    return [messages[:stop] for stop, message in enumerate(messages) if stop and message["role"] == "assistant"]


def texts(message):
    content = message.get("content") or []
    return [content] if isinstance(content, str) else [block["text"] for block in content if block["type"] == "text"]


def transcript(messages):
    return "\n".join(text for message in messages for text in texts(message))


def size(messages, count=samples.count):
    arguments = [call["function"]["arguments"] for message in messages for call in message.get("tool_calls", ())]
    return 4 * len(messages) + sum(map(count, arguments + [text for each in messages for text in texts(each)]))


def check_order(messages):
    """As OpenAI and Anthropic demand it."""
    spoken = [message for message in messages if message["role"] != "system"]
    assert spoken[0]["role"] == "user"
    awaited = []
    for message in spoken:
        if message["role"] == "tool":
            assert message["tool_call_id"] == awaited.pop(0)
        else:
            assert not awaited
            awaited = [call["id"] for call in message.get("tool_calls", ())]
            assert awaited or message["content"]
        assert all(text.strip() for text in texts(message))
    assert not awaited


def check_anthropic(messages):
    """Results open the message after their calls, no text is blank, and thinking opens its reply."""
    assert messages[0]["role"] == messages[-1]["role"] == "user"
    awaited = []
    for message in messages:
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        assert blocks
        assert all(block["text"].strip() for block in blocks if block["type"] == "text")
        assert [block.get("tool_use_id") for block in blocks[: len(awaited)]] == awaited
        assert sum(block["type"] == "tool_result" for block in blocks) == len(awaited)
        assert not any(block["type"] == "thinking" for block in blocks[1:])
        awaited = [block["id"] for block in blocks if block["type"] == "tool_use"]


def check_responses(items):
    """Each call has its output after it, and a reasoning item is followed by what the model wrote after it."""
    awaited = set()
    for item, following in zip(items, [*items[1:], {}], strict=True):
        if item.get("type") == "function_call":
            awaited.add(item["call_id"])
        elif item.get("type") == "function_call_output":
            awaited.remove(item["call_id"])
        elif item.get("type") == "reasoning":
            assert following.get("type") == "function_call" or following.get("role") == "assistant"
    assert not awaited
