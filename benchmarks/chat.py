"""Conversations: what is kept, how much of each request repeats the one before, what it costs, and how fast."""

import json
from collections.abc import Callable
from statistics import fmean, median

from langchain_core.messages import convert_to_messages, trim_messages

from benchmarks.datasets import count_tokens, data_parser
from benchmarks.tables import print_table
from trimetric import Compressor, Prices, clear_cache
from trimetric.chat.messages import read_messages
from trimetric.chat.turns import all_text
from trimetric.evaluation.examples import Example, read_examples
from trimetric.evaluation.metrics import holds_evidence
from trimetric.evaluation.timing import milliseconds

Messages = list[dict]
Fit = Callable[[Messages, int], Messages]

REPLAY_TOKENS = 3000
PRICES = Prices()
_counts: dict[str, int] = {}


def size(messages: Messages) -> int:
    turns = read_messages(messages)
    texts = [text for turn in turns for text in (*turn.texts, *(call.arguments for call in turn.calls))]
    _counts.update((text, count_tokens(text)) for text in texts if text not in _counts)
    return 4 * len(turns) + sum(map(_counts.__getitem__, texts))


def ours(profile: str) -> Fit:
    return lambda messages, tokens: Compressor(max_tokens=tokens, profile=profile).compress_messages(messages).messages


def trimmed(messages: Messages, tokens: int) -> Messages:
    converted = convert_to_messages([message | {"id": str(at)} for at, message in enumerate(messages)])
    sizes = [size([message]) for message in messages]

    def count(some: list) -> int:
        return sum(sizes[int(message.id)] for message in some)

    kept = trim_messages(converted, max_tokens=tokens, token_counter=count, include_system=True)
    return [messages[int(message.id)] for message in kept]


def system_length(messages: Messages) -> int:
    return int(messages[0]["role"] == "system")


def asked(example: Example) -> Messages:
    return [*example.messages, *[{"role": "user", "content": example.question}] * bool(example.question)]


def has_orphan(messages: Messages) -> bool:
    calls = {call["id"] for message in messages for call in message.get("tool_calls") or ()}
    return any(message["role"] == "tool" and message["tool_call_id"] not in calls for message in messages)


def kept(fit: Fit, examples: list[Example], share: float) -> dict[str, float]:
    """The history, and not the system prompt, is held to the share."""
    held, orphans = [], 0
    for example in examples:
        messages = asked(example)
        head = system_length(messages)
        output = fit(messages, size(messages[:head]) + int(share * size(messages[head:])))[head:]
        held.append(holds_evidence("\n".join(map(all_text, read_messages(output))), example.evidence))
        orphans += has_orphan(output)
    return {"evidence kept, %": 100 * fmean(held), "rows with an orphan": orphans}


def replayed(fit: Fit, conversations: list[Messages], ceiling: int) -> dict[str, float]:
    """Over the requests that are longer than the ceiling."""
    repeated = history = whole = requests = cost = 0
    for messages in conversations:
        previous, head = [], system_length(messages)
        for stop in range(1, len(messages) + 1):
            if stop == len(messages) or messages[stop]["role"] == "assistant":
                output = fit(messages[:stop], ceiling)
                same = next((at for at, old in enumerate(previous) if output[at : at + 1] != [old]), len(previous))
                if size(messages[:stop]) > ceiling:
                    repeated, history = repeated + size(output[head:same]), history + size(output[head:])
                    whole, requests = whole + (same == len(previous)), requests + 1
                    cost += size(output) - (1 - PRICES.cache_read) * size(output[:same])
                previous = output
    return {
        "history repeated, %": 100 * repeated / history,
        "whole request a prefix, %": 100 * whole / requests,
        "cost a request": cost / requests,
    }


def turn_times(conversations: list[Messages], question: str | None) -> dict[str, float]:
    """The request of about 200 messages, cold and after the one before it. Messages arrive as fresh JSON."""
    compress, times = Compressor(max_tokens=REPLAY_TOKENS, profile="lexical").compress_messages, ([], [])
    for messages in conversations:
        for stop in [at + 1 for at in range(190, 203) if messages[at]["role"] == "user"]:
            request = (
                messages[:stop] if question is None else [*messages[: stop - 1], {"role": "user", "content": question}]
            )
            for is_warm, own in enumerate(times):
                clear_cache()
                if is_warm:
                    compress(messages[: stop - 2])
                own.append(milliseconds(compress, json.loads(json.dumps(request))))
    return {
        "cold, ms": median(times[0]),
        "new turn, ms": median(times[1]),
        "share, %": 100 * sum(times[1]) / sum(times[0]),
    }


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--profiles", nargs="+", default=["lexical"])
    arguments = parser.parse_args()
    fits = {profile: ours(profile) for profile in arguments.profiles} | {"trim_messages": trimmed}
    sets = {name: read_examples([arguments.data / f"{name}.jsonl.gz"]) for name in ("tau_airline", "locomo")}
    chats = {
        name: list({str(row.messages): list(row.messages) for row in rows}.values()) for name, rows in sets.items()
    }
    for name, share in (("tau_airline", 0.5), ("tau_airline", 0.25), ("locomo", 0.25)):
        print_table(
            {peer: kept(fit, sets[name], share) for peer, fit in fits.items()}, f"{name} at {share}", mean=False
        )
    fits = {"lexical": ours("lexical"), "trim_messages": trimmed, "full history": lambda messages, _: messages}
    chats["tau_airline, ten runs to a conversation"] = [
        [message for at, run in enumerate(chats["tau_airline"][first : first + 10]) for message in run[bool(at) :]]
        for first in range(0, 50, 10)
    ]
    for name, conversations in chats.items():
        table = {peer: replayed(fit, conversations, REPLAY_TOKENS) for peer, fit in fits.items()}
        print_table(table, f"{name}, replayed", mean=False)
    questions = {"next message": None, "far question": "Which books or films did we talk about?"}
    table = {kind: turn_times(chats["locomo"], question) for kind, question in questions.items()}
    table["agent run"] = turn_times(chats["tau_airline, ten runs to a conversation"], None)
    print_table(table, "200 messages", mean=False)


if __name__ == "__main__":
    main()
