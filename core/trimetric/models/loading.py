"""Each model is loaded once per process, when first needed, and shared by all compressors.

Every load has a thread of its own, so a request waits for no model but the one that it needs, and may stop waiting.
"""

import os
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, cast

from trimetric.cache import ForkSafeLock
from trimetric.engines.hub import source_folder
from trimetric.errors import ModelError, has_neural_extra, missing_extra
from trimetric.models.backends import Backend, Int8Backend, TorchBackend
from trimetric.models.profiles import Role
from trimetric.models.store import converted_folder, stored_folder

MAX_WAIT_S = 600
SHORT_WAIT_S = 3


@dataclass(frozen=True, slots=True)
class _Load:
    future: Future[Any]
    started: float


_lock = ForkSafeLock()
_loaded: dict[Hashable, _Load] = {}


def load(role: Role, name: str, device: str = "cpu", *, is_patient: bool = True) -> Backend:
    """A caller that is not patient waits only briefly for a download. Reading from disk is always waited for."""
    folder = device == "cpu" and load_once(role, name, "disk", partial(stored_folder, role, name))
    if not folder:
        fetch = partial(converted_folder, role, name) if device == "cpu" else partial(source_folder, name)
        folder = _outcome(_begin(("download", role, name, device), fetch), role, name, is_patient)
    return load_once(role, name, device, partial(_open, role, folder, device))


def load_once[Model](role: str, name: str, place: str, build: Callable[[], Model]) -> Model:
    """A failure is remembered too, so that requests do not each wait for the hub."""
    return cast(Model, _outcome(_begin((role, name, place), build), role, name, is_patient=True))


def forget_failures() -> None:
    _forget(lambda future: future.done() and future.exception() is not None)


def in_background[Model](work: Callable[[], Model]) -> Future[Model]:
    """Run the work on a thread that, unlike an executor's, does not keep the program from ending."""
    future: Future[Model] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:  # the hub, torch and ONNX Runtime share no base class
            future.set_exception(error)

    threading.Thread(target=run, name="trimetric-load", daemon=True).start()
    return future


def _begin(key: Hashable, work: Callable[[], object]) -> _Load:
    with _lock:
        if key not in _loaded:
            _loaded[key] = _Load(in_background(work if has_neural_extra() else _ask_for_extra), time.monotonic())
        return _loaded[key]


def _outcome(load: _Load, role: str, name: str, is_patient: bool) -> Any:
    if not load.future.done() and not wait([load.future], MAX_WAIT_S if is_patient else _short_wait()).done:
        waited = f" after {MAX_WAIT_S} seconds" if is_patient else ""
        raise ModelError(f"the {role} {name!r} is still being loaded{waited}")
    if error := load.future.exception():
        raise ModelError(f"the {role} {name!r} could not be loaded: {error}")
    return load.future.result()


def _short_wait() -> float:
    """It counts from the oldest unfinished load, so that neither later requests nor further models wait again."""
    with _lock:
        oldest = min((load.started for load in _loaded.values() if not load.future.done()), default=time.monotonic())
    return max(oldest + SHORT_WAIT_S - time.monotonic(), 0)


def _forget(is_useless: Callable[[Future[Any]], bool]) -> None:
    with _lock:
        for key in [key for key, load in _loaded.items() if is_useless(load.future)]:
            del _loaded[key]


def _ask_for_extra() -> None:
    raise missing_extra("neural")


def _open(role: Role, folder: str | Path, device: str) -> Backend:
    if device == "cpu":
        return Int8Backend(Path(folder))
    from trimetric.models.networks import Network

    return TorchBackend(Network(role, str(folder)), device)


if hasattr(os, "register_at_fork"):
    # A child has none of the loading threads, so it begins the unfinished loads again.
    os.register_at_fork(after_in_child=partial(_forget, lambda future: not future.done()))
