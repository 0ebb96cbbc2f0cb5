"""The JSON bodies. No field can name something to load or hold a regular expression."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, StrictBool, StrictInt, model_validator

from trimetric.pipeline.request import Frame, Request, make_request
from trimetric.result import ChatReport, Chunk, Report
from trimetric.settings import ContentType, Policy, Prices, Ratio

MAX_BATCH = 64

Tokens = Annotated[int, Field(ge=1, le=2**40, strict=True)]
Name = Annotated[str, Field(max_length=200)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Options(Body):
    """The compressor's keywords. One that is left out is the pool's own."""

    max_tokens: Tokens | None = None
    ratio: Ratio | Literal["auto"] | None = None
    content_type: ContentType = "rag_context"
    policy: Policy | None = None
    cost_headroom: Annotated[float, Field(ge=0, le=1, strict=True)] = 1.0
    route: Literal["auto", "raw", "neural", "lexical"] = "auto"
    prices: Prices | None = None
    cache: StrictBool = True
    tokenizer: Name = Field("cl100k_base", description="One of those that GET /v1/pool lists")
    profile: Name = Field("auto", description="One of those that GET /v1/pool lists")
    encoder: Literal[False] | None = None
    reranker: Literal[False] | None = None
    embedder: Literal[False] | None = None


class Offer(Body):
    version: str
    profiles: list[str]
    tokenizers: list[str]

    def check(self, options: Options) -> None:
        for name, offered in (("profile", self.profiles), ("tokenizer", self.tokenizers)):
            if getattr(options, name) not in offered:
                raise ValueError(f"the pool does not run that {name}; it has {', '.join(offered)}")


class Label(Body):
    """What the model sees around a chunk, which counts against the budget."""

    before: str = ""
    after: str = ""
    strip: StrictBool = False

    def around(self, text: str) -> str:
        shown = self.before + text + self.after
        return shown.strip() if self.strip else shown


class Task(Body):
    chunks: list[str] | str
    query: str | None = None
    scores: list[Annotated[float, Field(strict=True)]] | None = None
    pinned: list[StrictInt] = []
    labels: list[Label] | None = None

    @model_validator(mode="after")
    def _one_label_each(self) -> Self:
        if self.labels is not None and (isinstance(self.chunks, str) or len(self.labels) != len(self.chunks)):
            raise ValueError("labels needs one item for each chunk")
        return self

    def request(self) -> Request:
        labels = self.labels
        frame: Frame | None = (lambda index, text: labels[index].around(text)) if labels else None
        return make_request(self.chunks, self.query, self.scores, self.pinned, frame)


class CompressBody(Task):
    settings: Options = Options()


class BatchBody(Body):
    requests: list[Task] = Field(max_length=MAX_BATCH)
    settings: Options = Options()


class MessagesBody(Body):
    messages: list[dict[str, Any]]
    tools: list[JsonValue] = []
    pinned: list[StrictInt] = []
    settings: Options = Options()
    max_tool_tokens: Tokens | None = None
    whole_tools: list[Name] = Field([], description="Tools whose results are never shortened")
    hint: Name = Field("", description="Added to omission marks", pattern=r'^[^"\\\x00-\x1f]*$')
    window: Tokens | None = Field(None, description="A further ceiling, which is no target")
    only_to_fit: StrictBool = False
    caps_text_only: StrictBool = Field(False, description="max_tokens leaves out what may not be compressed")


class Compressed(BaseModel):
    text: str
    chunks: list[Chunk]
    report: Report


class CompressedMessages(BaseModel):
    messages: list[dict[str, Any]]
    origins: list[int | None] = Field(description="The input message that each came from")
    report: ChatReport


class Refusal(BaseModel):
    detail: str
    budget: tuple[int, int, str, str] | None = Field(
        None, description="Tokens needed and available, for what, and advice"
    )
