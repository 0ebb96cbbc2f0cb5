"""Each model is loaded once per process, when first needed, and shared by all compressors."""

import threading
from collections.abc import Callable, Hashable
from functools import cache, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar, cast

from trimetric.errors import ModelError, missing_extra
from trimetric.machine.store import converted_folder, source_folder
from trimetric.runtime.backends import Backend, Int8Backend, TorchBackend

if TYPE_CHECKING:
    from trimetric.runtime.networks import Task

Model = TypeVar("Model")

_NEURAL_MODULES = ("onnx", "onnxruntime", "sentence_transformers", "torch")
_lock = threading.Lock()
_loaded: dict[Hashable, Any] = {}


@cache
def has_neural_extra() -> bool:
    return all(find_spec(module) for module in _NEURAL_MODULES)


def load(task: "Task", name: str, device: str = "cpu") -> Backend:
    return load_once(task, name, device, partial(_build, task, name, device))


def load_once(role: str, name: str, device: str, build: Callable[[], Model]) -> Model:
    """A failure is remembered too, so that requests do not each wait for the hub."""
    key = role, name, device
    if key not in _loaded:
        with _lock:
            if key not in _loaded:
                try:
                    if not has_neural_extra():
                        raise missing_extra("neural")
                    _loaded[key] = build()
                except Exception as error:  # the hub, torch and ONNX Runtime share no base class
                    _loaded[key] = ModelError(f"the {role} {name!r} could not be loaded: {error}")
    if isinstance(model := _loaded[key], ModelError):
        raise ModelError(*model.args)
    return cast(Model, model)


def forget_failures() -> None:
    with _lock:
        for key in [key for key, model in _loaded.items() if isinstance(model, ModelError)]:
            del _loaded[key]


def _build(task: "Task", name: str, device: str) -> Backend:
    if device == "cpu":
        return Int8Backend(converted_folder(task, name))
    from trimetric.runtime.networks import Network

    return TorchBackend(Network(task, source_folder(name)), device)
