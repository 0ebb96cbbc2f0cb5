"""A message's content blocks, in the shapes of OpenAI, Anthropic, Bedrock and LangChain: read, and written back.

A block of unknown shape is searched for its text, so that none counts as nothing.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from trimetric.chat.turns import Call, Mark, Role, Turn
from trimetric.text.estimate import encrypted_tokens, media_tokens

Block = dict[str, Any]

MEDIA_MARK = "[… image or file omitted]"

_TEXT = ("text", "input_text", "output_text")
_REASONING = ("thinking", "redacted_thinking", "reasoning", "reasoning_content", "reasoningContent")
_MEDIA = (
    *("image", "image_url", "input_image", "computer_screenshot"),
    *("audio", "input_audio", "video", "file", "input_file", "media"),
)
_CALLS = ("tool_use", "tool_call", "invalid_tool_call")
_ARGUMENTS = ("arguments", "args", "input", "action", "operation")
_MARKS = ("cache_control", "cachePoint", "prompt_cache_breakpoint")
_UNREAD = ("type", "id", "index", "status", *_MARKS)
_ENCRYPTED = ("signature", "encrypted_content", "encrypted_index", "redacted_content", "redactedContent")


def read_turn(
    role: Role, content: Any, name: object, calls: tuple[Call, ...], call_id: str, extras: Mapping[str, Any]
) -> Turn:
    """`extras` are the message's other fields, where some providers keep reasoning, errors and cache marks."""
    is_example = role != "tool" and isinstance(name, str) and name.startswith("example_")
    reasoning = extras.get("reasoning_content") or extras.get("reasoning") or ""
    is_error = extras.get("status") == "error" or extras.get("is_error") is True
    if isinstance(content, str) or content is None:
        if role == "tool" and content and content.startswith("data:image/"):  # a screenshot, which must stay one
            return Turn(role, (), call_id=call_id, hidden_tokens=media_tokens(content))
        if not reasoning:
            texts, mark = (content,) if content else (), cache_mark(extras)
            return Turn(role, texts, calls, call_id, is_error=is_error, is_pinned=is_example, mark=mark)
        content = [content] if content else []
    if not isinstance(content, list) or not all(isinstance(block, str | dict) for block in content):
        raise TypeError("must have a str or a list of blocks as its content")
    reader = _Reader(list(calls), mark=cache_mark(extras))
    reader.gather(reasoning, reader.reasoning)
    for block in content:
        reader.read(block)
    return reader.turn(role)._replace(call_id=call_id, is_error=is_error, is_pinned=is_example)


def rewritten(content: Any, old: Turn, new: Turn, text_type: str = "text") -> Any:
    """A copy of the content that `old` was read from, which reads as `new`.

    An empty text removes its block, and a text more than there were before is a new first block.
    """
    added = new.texts[: len(new.texts) - len(old.texts)]
    if not isinstance(content, list):
        return new.text if new.texts else content
    texts = iter(new.texts[len(added) :])
    arguments = {call.id: call.arguments for call in new.calls if call not in old.calls}
    mark = {"type": text_type, "text": MEDIA_MARK}

    def replace_media(block: Block) -> Block:
        return block if new.has_media else mark | {key: block[key] for key in _MARKS if key in block}

    blocks: list[Any] = [{"type": text_type, "text": text} for text in added]
    for block in content:
        if (text := _text(block)) is not None:
            if (changed := next(texts)) or not text:
                blocks.append(changed if isinstance(block, str) else block | {"text": changed})
        elif _kind(block) in _REASONING:
            blocks += [] if new.signed_tokens is None and _is_signed(block) else [block]
        elif is_call(block):
            blocks.append(with_arguments(block, arguments))
        else:
            blocks.append(_mapped(block, lambda _: next(texts), replace_media))
    return blocks


def is_call(block: Mapping[str, Any]) -> bool:
    """Whether the block asks the application to run a tool. The provider's own tools have no `call_id`."""
    kind = str(block.get("type"))
    return kind in _CALLS or (kind.endswith("_call") and "call_id" in block)


def read_calls(calls: object) -> tuple[Call, ...]:
    if not isinstance(calls, list | tuple) or not all(isinstance(call, Mapping) for call in calls):
        raise TypeError("must have a list of dicts as its tool_calls")
    return tuple(map(_call, calls))


def with_arguments(call: Mapping[str, Any], arguments: Mapping[str, str]) -> Block:
    """A copy of the call, with other arguments if its id is among these."""
    if (text := arguments.get(_call(call).id)) is None:
        return dict(call)
    holder = next((key for key in ("function", "custom") if call.get(key)), None)
    function = call[holder] if holder else call
    key = next(key for key in _ARGUMENTS if key in function)
    changed = {**function, key: text if isinstance(function[key], str) else json.loads(text)}
    changed.pop("partial_json", None)  # left by streaming, and a second copy of the arguments
    return {**call, holder: changed} if holder else changed


def cache_mark(fields: Mapping[str, Any]) -> Mark:
    if fields.get("prompt_cache_breakpoint"):
        return "explicit"
    if not (mark := fields.get("cache_control") or fields.get("cachePoint")):
        return ""
    return "1h" if isinstance(mark, Mapping) and mark.get("ttl") == "1h" else "5m"


def with_last_mark(turns: list[Turn], cache_control: object) -> list[Turn]:
    """Anthropic applies a request's own `cache_control` to its last message."""
    mark = cache_mark({"cache_control": cache_control})
    return [*turns[:-1], turns[-1]._replace(mark=mark)] if mark and turns else turns


def as_json(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


@dataclass(slots=True)
class _Reader:
    calls: list[Call]
    mark: Mark
    texts: list[str] = field(default_factory=list)
    documents: list[int] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    media: list[int] = field(default_factory=list)
    hidden: int = 0
    signed: int | None = None

    def read(self, block: str | Block) -> None:
        if isinstance(block, dict):
            self.mark = cache_mark(block) or self.mark
        if (text := _text(block)) is not None or isinstance(block, str):
            self.texts.append(text or "")
        elif _kind(block) in _REASONING and _is_signed(block):
            self._read_signed(block)
        elif _kind(block) in _REASONING:
            self.hidden += self.gather(block, self.fixed)
        elif is_call(block):
            if (call := _call(block)).id not in {each.id for each in self.calls}:
                self.calls.append(call)
        elif _kind(block) in ("tool_result", "toolUse", "toolResult"):
            raise ValueError(f"has a {_kind(block)!r} block, which cannot be read here; give it in OpenAI's format")
        else:
            self.hidden += self.gather(_mapped(block, self._read_document, self._read_media), self.fixed)

    def gather(self, value: object, texts: list[str]) -> int:
        """Add all the text in a value to `texts`, and return an estimate of the tokens that are encrypted."""
        if isinstance(value, Mapping):
            hidden = sum(encrypted_tokens(value[key]) for key in _ENCRYPTED if value.get(key))
            read = [each for key, each in value.items() if key not in _UNREAD and key not in _ENCRYPTED]
            return hidden + self.gather(read, texts)
        if isinstance(value, list | tuple):
            return sum(self.gather(each, texts) for each in value)
        texts += [] if value in (None, "") else [str(value)]
        return 0

    def turn(self, role: Role) -> Turn:
        return Turn(
            role,
            tuple(self.texts),
            tuple(self.calls),
            documents=tuple(self.documents),
            reasoning="\n".join(self.reasoning),
            fixed="\n".join(self.fixed),
            media=tuple(self.media),
            hidden_tokens=self.hidden,
            signed_tokens=self.signed,
            mark=self.mark,
        )

    def _read_signed(self, block: Block) -> None:
        shown: list[str] = []
        is_redacted = block.get("type") == "redacted_thinking"
        hidden = encrypted_tokens(block.get("data", "")) if is_redacted else self.gather(block, shown)
        self.reasoning += shown
        # A signature holds the reasoning too, so it counts only where that is not shown.
        self.signed = (self.signed or 0) + (0 if shown else hidden)

    def _read_document(self, text: str) -> str:
        self.documents.append(len(self.texts))
        self.texts.append(text)
        return ""

    def _read_media(self, block: Block) -> Block:
        self.media.append(media_tokens(block))
        return {}


def _mapped(value: Any, on_text: Callable[[str], str], on_media: Callable[[Block], Block]) -> Any:
    """A copy of a block, with each text and each image in it replaced by what these functions make of it."""
    if isinstance(value, list):
        return [_mapped(each, on_text, on_media) for each in value]
    if not isinstance(value, dict):
        return value
    if _is_media(value):
        return on_media(value)
    if _kind(value) == "json":
        return _json_block(value, on_text(as_json(value.get("json"))))
    holders = ("text", "content", "output", *["data"] * (value.get("type") == "text"))
    return {
        key: on_text(each) if key in holders and isinstance(each, str) else _mapped(each, on_text, on_media)
        for key, each in value.items()
    }


def _json_block(block: Block, text: str) -> Block:
    """Bedrock takes only an object as JSON, so anything else becomes text."""
    if text == as_json(block.get("json")):
        return block
    with suppress(ValueError):
        if isinstance(value := json.loads(text), dict):
            return block | {"json": value}
    return {"type": "text", "text": text}


def _kind(block: Block) -> object:
    """Bedrock's blocks have no type, and are known by their one key."""
    return block.get("type") or next(iter(block), None)


def _text(block: str | Block) -> str | None:
    if isinstance(block, str) or _kind(block) not in _TEXT:
        return block if isinstance(block, str) else None
    if not isinstance(text := block.get("text"), str):
        raise TypeError("has a text block with no text")
    return text


def _is_media(block: Block) -> bool:
    if _kind(block) != "document":
        return _kind(block) in _MEDIA
    source = block.get("source")
    return not (isinstance(source, dict) and source.get("type") in ("text", "content"))


def _is_signed(block: Block) -> bool:
    """Whether this is Claude's reasoning. OpenAI's is bound to the item after it instead, and has to stay with that."""
    extras = block.get("extras")
    return _kind(block) != "reasoning" or (isinstance(extras, dict) and "signature" in extras)


def _call(call: Mapping[str, Any]) -> Call:
    function = call.get("function") or call.get("custom") or call
    if not isinstance(function, Mapping):
        raise TypeError("has a tool call whose function is not a dict")
    arguments = next((function[key] for key in _ARGUMENTS if key in function), "")
    name = function.get("name") or call.get("type") or ""
    return Call(str(call.get("call_id", call.get("id")) or ""), str(name), as_json(arguments))
