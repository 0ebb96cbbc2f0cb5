"""The models that one request may use, and what happens when one fails."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from trimetric.errors import ModelError
from trimetric.models.backends import Backend
from trimetric.models.loading import load
from trimetric.models.profiles import Role

Fallbacks = tuple[str, ...]  # why a request went without a model

logger = logging.getLogger("trimetric")


@dataclass(frozen=True, slots=True)
class Models:
    names: Mapping[Role, str]
    required: frozenset[Role]  # the caller chose these, so they have to load; those that "auto" chose need not
    encoder_device: str
    waits_for_all: bool = False  # otherwise a download is waited for only if the model is required

    def use[Answer](self, role: Role, job: Callable[[Backend], Answer]) -> tuple[Answer | None, Fallbacks]:
        """Return the job's answer, or None and the reason if the request has to do without this model."""
        if role not in self.names:
            return None, ()
        device = self.encoder_device if role == "encoder" else "cpu"
        try:
            backend = load(role, self.names[role], device, is_patient=self.waits_for_all or role in self.required)
        except ModelError as error:
            if role in self.required:
                raise
            return None, _logged(str(error))
        try:
            return job(backend), ()
        except ModelError as error:
            return None, _logged(f"the {role} {self.names[role]!r} failed: {error}")


def _logged(reason: str) -> Fallbacks:
    logger.warning("%s; going on without it", reason)
    return (reason,)
