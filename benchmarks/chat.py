"""Conversations: what is kept, how much of each request repeats the one before, what it costs, and how fast."""

import gzip
import json
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median

from langchain.agents.middleware import ClearToolUsesEdit
from langchain_core.messages import convert_to_messages, trim_messages

from benchmarks.datasets import count_tokens, data_parser
from benchmarks.tables import print_table
from trimetric import Compressor, Prices, clear_cache
from trimetric.evaluation.examples import Example, message_texts, read_examples
from trimetric.evaluation.metrics import holds_evidence
from trimetric.evaluation.timing import milliseconds

Messages = list[dict]
Fit = Callable[[Messages, int], Messages]

SHARES = {"swe_agent": (0.5, 0.25), "tau_airline": (0.5, 0.25), "locomo": (0.25,)}
TEN_RUNS = "tau_airline, ten runs to a conversation"
CEILINGS = {"tau_airline": 3000, TEN_RUNS: 3000, "locomo": 3000, "swe_agent": 8000}
AVERAGES = {"median": median, "mean": fmean}
PRICES = Prices()
counted = cache(count_tokens)


def size(messages: Messages) -> int:
    arguments = [call["function"]["arguments"] for message in messages for call in message.get("tool_calls") or ()]
    return 4 * len(messages) + sum(map(counted, arguments + [message["content"] or "" for message in messages]))


def ours(messages: Messages, tokens: int) -> Messages:
    return Compressor(max_tokens=tokens, profile="lexical").compress_messages(messages).messages


def numbered(messages: Messages) -> list:
    return convert_to_messages([message | {"id": str(at)} for at, message in enumerate(messages)])


def trimmed(head: int, messages: Messages, tokens: int) -> Messages:
    """The first `head` messages, and the newest that fit."""

    def count(some: list) -> int:
        return size([messages[int(message.id)] for message in some])

    kept = trim_messages(numbered(messages)[head:], max_tokens=tokens - size(messages[:head]), token_counter=count)
    return messages[:head] + [messages[int(message.id)] for message in kept]


def cleared(messages: Messages, tokens: int) -> Messages:
    """What `ContextEditingMiddleware` does when `tokens` is its trigger. It is no ceiling."""
    edited = numbered(messages)
    ClearToolUsesEdit(trigger=tokens).apply(edited, count_tokens=lambda _: size(messages))
    return [message | {"content": new.content} for message, new in zip(messages, edited, strict=True)]


def head_length(name: str) -> int:
    """How many messages are outside the share: the system prompt, and the task of a coding run."""
    return {"swe_agent": 2, "locomo": 0}.get(name, 1)


def kept(fit: Fit, examples: list[Example], head: int, share: float) -> float:
    held = []
    for example in examples:
        messages = list(example.messages)
        messages += [{"role": "user", "content": example.question}] * bool(example.question)
        output = fit(messages, size(messages[:head]) + int(share * size(messages[head:])))
        spoken = [message for message in output if message["role"] != "system"]
        held.append(holds_evidence("\n".join(message_texts(spoken)), example.evidence))
    return 100 * fmean(held)


def requests(messages: Messages) -> Iterator[Messages]:
    stops = [stop for stop, message in enumerate(messages) if stop and message["role"] == "assistant"]
    return (messages[:stop] for stop in [*stops, len(messages)])


def replayed(fit: Fit, conversations: list[Messages], head: int, ceiling: int) -> dict[str, float]:
    """Over the requests that are longer than the ceiling."""
    repeated = history = tokens = cost = over = total = 0
    for messages in conversations:
        previous = []
        for request in requests(messages):
            output = fit(request, ceiling)
            same = next((at for at, old in enumerate(previous) if output[at : at + 1] != [old]), len(previous))
            if size(request) > ceiling:
                repeated, history = repeated + size(output[head:same]), history + size(output[head:])
                read = size(output[:same]) * (size(output[:same]) >= PRICES.cache_minimum)
                cost += PRICES.cache_read * read + PRICES.cache_write * (size(output) - read)
                tokens, over, total = tokens + size(output), over + (size(output) > ceiling), total + 1
            previous = output
    return {
        "history repeated, %": 100 * repeated / history,
        "cost a request": cost / total,
        "tokens a request": tokens / total,
        "over the ceiling, %": 100 * over / total,
    }


def halves(path: Path) -> tuple[list[Example], list[Example]]:
    """The tuning rows, on which the constants of `trimetric.chat` are chosen, and the others. No source is in both."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        rows = list(map(json.loads, lines))
    # The rows of locomo are several questions about each conversation.
    sources = [row.get("group") or (row["messages"][0]["content"] if row["query"] else row["id"]) for row in rows]
    tuning = set(sorted(set(sources))[::2])
    split: tuple[list[Example], list[Example]] = [], []
    for source, example in zip(sources, read_examples([path]), strict=True):
        split[source not in tuning].append(example)
    return split


def conversations_of(sets: dict[str, list[Example]]) -> dict[str, list[Messages]]:
    chats = {
        name: list({str(row.messages): list(row.messages) for row in rows}.values()) for name, rows in sets.items()
    }
    runs = chats["tau_airline"]
    chats[TEN_RUNS] = [
        [message for at, run in enumerate(runs[first : first + 10]) for message in run[bool(at) :]]
        for first in range(0, len(runs) - 9, 10)
    ]
    return chats


def turn_times(conversations: list[Messages], ceiling: int) -> dict[str, float]:
    """The last five requests of each conversation, whose messages arrive as fresh JSON."""
    compressor = Compressor(max_tokens=ceiling, profile="lexical")
    times: dict[str, list[float]] = {"compress": [], "cold": [], "new turn": []}
    for messages in conversations:
        for before, request in pairwise(list(requests(messages))[-6:]):
            question = next(message["content"] for message in reversed(request) if message["role"] == "user")
            clear_cache()
            times["compress"].append(milliseconds(compressor.compress, message_texts(request), question))
            clear_cache()
            times["cold"].append(milliseconds(compressor.compress_messages, json.loads(json.dumps(request))))
            clear_cache()
            compressor.compress_messages(before)
            times["new turn"].append(milliseconds(compressor.compress_messages, json.loads(json.dumps(request))))
    return {f"{name}, {kind} ms": average(own) for name, own in times.items() for kind, average in AVERAGES.items()}


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--parts", nargs="+", default=["kept", "cost", "speed"], choices=["kept", "cost", "speed"])
    arguments = parser.parse_args()
    splits = {name: halves(arguments.data / f"{name}.jsonl.gz") for name in SHARES}
    chats = conversations_of({name: tuning + others for name, (tuning, others) in splits.items()})
    for half, title in enumerate(("tuning rows", "other rows")) if "kept" in arguments.parts else ():
        table: dict[str, dict[str, float]] = {"Trimetric": {}, "trim_messages": {}}
        for name, shares in SHARES.items():
            head, rows = head_length(name), splits[name][half]
            for column, fit in zip(table.values(), (ours, partial(trimmed, head)), strict=True):
                column |= {f"{name} ({len(rows)}) at {share}": kept(fit, rows, head, share) for share in shares}
        print_table(table, f"evidence kept in the {title}, %", mean=False)
    for name, ceiling in CEILINGS.items() if "cost" in arguments.parts else ():
        head = head_length(name)
        fits = {
            "Trimetric": ours,
            "ContextEditingMiddleware": cleared,
            "trim_messages": partial(trimmed, head),
            "whole history": lambda messages, _: messages,
        }
        costs = {peer: replayed(fit, chats[name], head, ceiling) for peer, fit in fits.items()}
        print_table(costs, f"{name} at {ceiling}", mean=False)
    if "speed" in arguments.parts:
        longest = {name: sorted(chats[name], key=size)[-5:] for name in ("locomo", TEN_RUNS, "swe_agent")}
        print_table({name: turn_times(own, CEILINGS[name]) for name, own in longest.items()}, mean=False, digits=2)


if __name__ == "__main__":
    main()
