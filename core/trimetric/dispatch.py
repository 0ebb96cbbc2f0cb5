"""Runs a caller's request, here or on the pool, and makes its report known."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from trimetric import pipeline, telemetry
from trimetric.chat import fitting
from trimetric.chat.assembly import Assembly
from trimetric.chat.fitting import Job
from trimetric.chat.turns import Turn
from trimetric.errors import PoolUnavailableError
from trimetric.request import Request
from trimetric.result import ChatReport, Report, Result, publish
from trimetric.settings import Settings

if TYPE_CHECKING:
    from trimetric.pool.client import Pool

Output = TypeVar("Output")
Own = TypeVar("Own", bound=Report)

logger = logging.getLogger("trimetric")


def compress(settings: Settings, request: Request) -> Result:
    def with_report(result: Result) -> tuple[Result, Report]:
        return result, result.report

    result, report = _run(
        "compress",
        settings,
        here=lambda own: with_report(pipeline.compress(own, request)),
        there=lambda pool: with_report(pool.compress(request)),
    )
    return result if report is result.report else replace(result, report=report)


def fit(settings: Settings, turns: list[Turn], job: Job) -> tuple[Assembly, ChatReport]:
    return _run(
        "compress_messages", settings, lambda own: fitting.fit(own, turns, job), lambda pool: pool.fit(turns, job)
    )


def pool_for(settings: Settings) -> "Pool":
    from trimetric.pool.client import Pool  # slow to import, and most programs have no pool

    return Pool(settings)


def _run(
    operation: str,
    settings: Settings,
    here: Callable[[Settings], tuple[Output, Own]],
    there: Callable[["Pool"], tuple[Output, Own]],
) -> tuple[Output, Own]:
    started = time.time_ns()
    try:
        output, report = there(pool_for(settings)) if settings.url else here(settings)
    except PoolUnavailableError as error:
        logger.warning("%s; compressing here by the Lexical route", error)
        output, report = here(settings.without_pool())
        report = replace(report, fallbacks=[str(error), *report.fallbacks])
    publish(report)
    telemetry.record(operation, report, started)
    return output, report
