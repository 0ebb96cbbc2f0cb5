"""Imports ONNX Runtime with its telemetry off."""

import os
from functools import cache
from types import ModuleType

from trimetric.cache import ForkSafeLock
from trimetric.engines.environment import temporary_environment

NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1"}

_lock = ForkSafeLock()
if hasattr(os, "register_at_fork"):
    # A child that was forked in the middle of the import could never finish it.
    os.register_at_fork(before=_lock.__enter__, after_in_parent=_lock.__exit__)


@cache
def import_onnx_runtime() -> ModuleType:
    """ONNX Runtime reads the variable once, as it is imported, and otherwise reports to Microsoft."""
    with _lock, temporary_environment(NO_TELEMETRY):
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # Windows builds ignore the variable
    module: ModuleType = onnxruntime
    return module
