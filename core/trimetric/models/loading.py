"""Each model is loaded once per process, when first needed, and shared by all compressors."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeVar, cast

from trimetric.cache import ForkSafeLock
from trimetric.engines.hub import source_folder
from trimetric.errors import ModelError, has_neural_extra, missing_extra
from trimetric.models.backends import Backend, Int8Backend, TorchBackend
from trimetric.models.profiles import Role
from trimetric.models.store import converted_folder

Model = TypeVar("Model")

_lock = ForkSafeLock()
_loaded: dict[Hashable, Any] = {}


def load(role: Role, name: str, device: str = "cpu") -> Backend:
    return load_once(role, name, device, partial(_build, role, name, device))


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


def _build(role: Role, name: str, device: str) -> Backend:
    if device == "cpu":
        return Int8Backend(converted_folder(role, name))
    from trimetric.models.networks import Network

    return TorchBackend(Network(role, source_folder(name)), device)
