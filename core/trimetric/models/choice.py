"""The models that one request may use, and what happens when one fails."""

import logging
from collections.abc import Callable
from typing import TypeVar

from trimetric.errors import ModelError
from trimetric.models.backends import Backend
from trimetric.models.loading import load
from trimetric.models.profiles import Profile, Role
from trimetric.settings import Settings

Answer = TypeVar("Answer")

ROLES: tuple[Role, ...] = ("reranker", "embedder", "verifier", "encoder")
logger = logging.getLogger("trimetric")


class Models:
    def __init__(self, settings: Settings, profile: Profile) -> None:
        self.settings = settings
        self.profile = profile
        self.fallbacks: dict[str, str] = {}  # a role → why the request goes without it

    def name(self, role: Role) -> str | None:
        """A keyword overrides the profile, and `False` turns the model off."""
        chosen = getattr(self.settings, role, None)
        name = getattr(self.profile, role) if chosen is None else chosen
        return name if isinstance(name, str) else None

    def load(self, role: Role) -> Backend | None:
        """A model that the caller chose, by keyword or by profile, has to load; one that `"auto"` chose need not."""
        if (name := self.name(role)) is None or role in self.fallbacks:
            return None
        try:
            return load(role, name, self.profile.device if role == "encoder" else "cpu")
        except ModelError as error:
            if self.settings.profile != "auto" or getattr(self.settings, role, None):
                raise
            self._fall_back(role, str(error))
            return None

    def use(self, role: Role, job: Callable[[Backend], Answer]) -> Answer | None:
        """The job's answer, or None if the request has to do without this model."""
        if (backend := self.load(role)) is None:
            return None
        try:
            return job(backend)
        except ModelError as error:
            self._fall_back(role, f"the {role} {self.name(role)!r} failed: {error}")
            return None

    def _fall_back(self, role: str, reason: str) -> None:
        self.fallbacks[role] = reason
        logger.warning("%s; going on without it", reason)
