"""The model that answers from a context. Each prompt is read once, and its answer kept."""

from dataclasses import dataclass
from functools import partial

from trimetric.engines.engine import Engine
from trimetric.engines.interface import Messages, Sampling
from trimetric.evaluation.journal import Journal
from trimetric.evaluation.timing import timed

PROMPT = "Answer the question from the context, in a few words.\n\nContext: {context}\n\nQuestion: {question}\nAnswer:"


@dataclass(frozen=True)
class Reader:
    engine: Engine
    journal: Journal
    prompt: str = PROMPT
    answer_tokens: int = 32

    def fits(self, context: str, question: str) -> bool:
        return self.engine.count_messages(self._messages(context, question)) + self.answer_tokens <= self.engine.window

    def read(self, context: str, question: str) -> tuple[str, float]:
        """The answer, and the milliseconds that it took."""
        messages, spec = self._messages(context, question), self.engine.spec
        subject = spec.model, spec.backend, spec.base_url, spec.options, self.answer_tokens, messages
        answer, milliseconds = self.journal.recall(subject, partial(self._timed_answer, messages))
        return answer, milliseconds

    def _timed_answer(self, messages: Messages) -> tuple[str, float]:
        stream = self.engine.start().stream
        return timed(lambda: "".join(delta.text for delta in stream(messages, Sampling(self.answer_tokens))))

    def _messages(self, context: str, question: str) -> Messages:
        return [{"role": "user", "content": self.prompt.format(context=context, question=question)}]
