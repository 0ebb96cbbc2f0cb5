"""A message of any framework, reduced to what has to be known of it."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

Role = Literal["system", "user", "assistant", "tool", "observation"]
Mark = Literal["", "5m", "1h", "explicit"]  # Anthropic's two lifetimes, and OpenAI's breakpoint
Tokens = Annotated[int, Field(ge=0)]

OBSERVATION = "Observation: "  # what a ReAct agent puts before a tool result, which it sends as a user message


class Call(NamedTuple):
    id: str
    name: str
    arguments: str  # JSON, as a rule


class Turn(NamedTuple):
    role: Role
    texts: tuple[str, ...]  # the text that may be edited, block by block
    calls: tuple[Call, ...] = ()
    call_id: str = ""  # of the call that a tool result answers
    tool: str = ""  # its name, where no call gives it
    documents: tuple[int, ...] = ()  # which of the texts are documents or results, and not the sender's own words
    reasoning: str = ""
    fixed: str = ""  # all other text that the provider reads
    media: tuple[Tokens, ...] = ()  # an estimate for each image or file that a mark can replace
    hidden_tokens: Tokens = 0  # an estimate for what is encrypted, or has to stay as it is
    signed_tokens: Tokens | None = None  # the same for reasoning that is bound to its prefix; None if there is none
    is_error: bool = False
    is_pinned: bool = False  # a few-shot example, or one that the caller pinned
    continues: bool = False  # it is a later part of the same message as the turn before
    mark: Mark = ""  # for the provider's cache

    @property
    def has_media(self) -> bool:
        return bool(self.media)

    @property
    def estimated_tokens(self) -> int:
        """Of all that is not text."""
        return sum(self.media) + self.hidden_tokens + (self.signed_tokens or 0)

    @property
    def is_result(self) -> bool:
        return self.role in ("tool", "observation")

    @property
    def text(self) -> str:
        return "\n".join(self.texts)


def all_text(turn: Turn) -> str:
    """The turn's text with its calls' arguments."""
    return " ".join([*turn.texts, *(call.arguments for call in turn.calls)])
