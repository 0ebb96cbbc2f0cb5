"""These are the JSON bodies. No field can name something to load or hold a regular expression."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt, model_validator

from trimetric.chat.fitting import Job
from trimetric.chat.turns import Turn
from trimetric.pipeline.request import Frame, Request, make_request
from trimetric.result import ChatReport, Chunk, Report
from trimetric.settings import PortableKeywords

MAX_BATCH = 64

Name = Annotated[str, Field(max_length=200)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Options(PortableKeywords):
    """These are the compressor's keywords. One that is left out is the pool's own."""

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
    """The model sees this around a chunk, which counts against the budget."""

    before: str = ""
    after: str = ""
    strip: StrictBool = False

    def around(self, text: str) -> str:
        shown = self.before + text + self.after
        return shown.strip() if self.strip else shown


class Task(Body):
    chunks: Annotated[list[str], Field(fail_fast=True)] | str
    query: str | None = None
    scores: list[Annotated[float, Field(strict=True)]] | None = None
    pinned: list[StrictInt] = []
    labels: Annotated[list[Label], Field(fail_fast=True)] | None = None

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
    requests: list[Task] = Field(max_length=MAX_BATCH, fail_fast=True)
    settings: Options = Options()


class MessagesBody(Job):
    shares_cache: ClassVar[bool] = True

    messages: list[dict[str, Any]] = Field([])
    turns: list[Turn] = Field([], description="What the Python client sends in place of messages, without images")
    pinned: tuple[StrictInt, ...] = ()
    settings: Options = Options()


class Compressed(BaseModel):
    text: str
    chunks: list[Chunk]
    report: Report


class CompressedMessages(BaseModel):
    messages: list[dict[str, Any]]
    turns: list[Turn] = Field(description="The same, if turns were sent")
    origins: list[int | None] = Field(description="The input message or turn that each came from")
    report: ChatReport


class Refusal(BaseModel):
    detail: str
    budget: tuple[int, int, str, str] | None = Field(
        None, description="Tokens needed and available, for what, and advice"
    )
