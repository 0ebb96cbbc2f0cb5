"""Turns the bytes of a request into a call of the compressor, and its result into the bytes of an answer."""

import json
import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from trimetric import telemetry
from trimetric.chat.messages import Messages
from trimetric.compressor import Compressor, run_chunks, run_messages
from trimetric.errors import BudgetError
from trimetric.remote.protocol import BatchBody, CompressBody, MessagesBody, Offer, Options, Task
from trimetric.result import ChatReport, Report
from trimetric.service.metrics import Reading
from trimetric.settings import Settings
from trimetric.stored import first_fault
from trimetric.text import cl100k

_MAX_VALUES = 200_000

logger = logging.getLogger("trimetric")


class Reply(NamedTuple):
    status: int
    body: bytes
    readings: tuple[Reading, ...] = ()


class _BadRequestError(Exception):
    def __init__(self, detail: str, status: int = 422) -> None:
        self.reply = refusal(status, detail)


def refusal(status: int, detail: str, budget: tuple[Any, ...] | None = None) -> Reply:
    return Reply(status, _json({"detail": detail, "budget": budget}))


class Worker:
    def __init__(self, compressor: Compressor) -> None:
        self._settings = compressor.freeze()
        tokenizer = [compressor.tokenizer] if isinstance(compressor.tokenizer, str) else []
        self.offer = Offer(
            version=version("trimetric"),
            profiles=list(dict.fromkeys(["auto", "lexical", self._settings.active_profile.name])),
            tokenizers=list(dict.fromkeys([cl100k.NAME, *tokenizer])),
        )

    def answer(self, operation: str, data: bytes) -> Reply:
        """Only a request that cannot be read, or that is over its budget, is the caller's fault."""
        work = {"compress": self._compress, "batch": self._batch, "messages": self._messages}[operation]
        try:
            content, reports = work(data)
            readings = tuple(reading for report in reports for reading in telemetry.readings(report))
            return Reply(200, _json(content), readings)
        except _BadRequestError as error:
            return error.reply
        except BudgetError as error:
            return refusal(422, str(error), error.args)
        except Exception as error:
            # Its message is left out, since it could quote the request.
            logger.error("%s in the pool\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            return refusal(500, f"the pool failed ({type(error).__name__})")

    def _compress(self, data: bytes) -> tuple[object, list[Report]]:
        body = _read(CompressBody, data)
        (answer,), reports = self._compress_each([body], body.settings)
        return answer, reports

    def _batch(self, data: bytes) -> tuple[object, list[Report]]:
        body = _read(BatchBody, data)
        return self._compress_each(body.requests, body.settings)

    def _compress_each(self, tasks: list[Task], options: Options) -> tuple[list[object], list[Report]]:
        with _callers_fault():
            settings, requests = self._configured(options), [task.request() for task in tasks]
        results = [run_chunks(settings, request) for request in requests]
        answers: list[object] = [
            {"text": result.text, "chunks": result.chunks, "report": _discreet(result.report)} for result in results
        ]
        return answers, [result.report for result in results]

    def _messages(self, data: bytes) -> tuple[object, list[Report]]:
        body = _read(MessagesBody, data)
        with _callers_fault():
            settings, given = self._configured(body.settings), Messages(body.messages, body.pinned)
        fitted = run_messages(settings, given.turns or body.turns, body)
        messages, origins = given.assembled(fitted.assembly) if given.turns else ([], fitted.assembly.origins)
        turns = [] if given.turns else fitted.assembly.turns
        answer = {"messages": messages, "turns": turns, "origins": origins, "report": _discreet(fitted.report)}
        return answer, [fitted.report]

    def _configured(self, options: Options) -> Settings:
        self.offer.check(options)
        given = {name: getattr(options, name) for name in options.model_fields_set}
        models = {role: given.pop(role, None) for role in ("encoder", "reranker", "embedder")}
        profile = given.pop("profile", "auto")
        if profile == "lexical":
            given |= {"profile": "lexical"} | dict.fromkeys(models)
        elif self._settings.profile == "auto":  # the profile by its name has more models
            given["profile"] = profile
        given |= {role: False for role, choice in models.items() if choice is False}
        return self._settings.with_options(**given | {"cache": options.cache and self._settings.cache})


@contextmanager
def _callers_fault() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:  # its own message would repeat the input
        raise _BadRequestError(first_fault(error.errors(include_url=False))) from None
    except (TypeError, ValueError, RecursionError) as error:
        raise _BadRequestError(str(error)) from None


def _read[Body: BaseModel](kind: type[Body], data: bytes) -> Body:
    with _callers_fault():
        content = json.loads(data)  # pydantic's own parser refuses lone surrogates
        _check_value_count(content)
        return kind.model_validate(content)


def _check_value_count(content: object) -> None:
    """pydantic builds an error for each wrong value, so millions of them would take gigabytes to refuse."""
    values = [content]
    for value in values:
        if isinstance(value, list | dict):
            values += value.values() if isinstance(value, dict) else value
            if len(values) > _MAX_VALUES:
                raise _BadRequestError(f"the body has more than {_MAX_VALUES:,} JSON values", 413)


def _discreet[AnyReport: Report](report: AnyReport) -> AnyReport:
    """Cache hits, and the time that the work took, would tell a client which texts another has sent."""
    if isinstance(report, ChatReport):
        report = replace(report, cost=replace(report.cost, scorer=0.0))
    return replace(report, cache_hits=0, timings_ms={})


def _json(content: object) -> bytes:
    """Python's own encoder escapes the lone surrogates that others refuse."""
    return json.dumps(
        content, default=lambda record: {name: getattr(record, name) for name in record.__dataclass_fields__}
    ).encode()
