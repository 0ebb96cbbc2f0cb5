"""What the compressor and the adapters can do besides compressing."""

from typing import Self

from trimetric.models import ROLES, Models
from trimetric.paper import load_llmlingua
from trimetric.router.profiles import resolve_profile
from trimetric.runtime.loading import forget_failures
from trimetric.settings import Settings
from trimetric.text.words import read_words


class Component(Settings):
    def warm_up(self) -> Self:
        """Download, convert and load the models now, instead of in the first request that needs each.

        Models that failed to load before are tried again.
        """
        forget_failures()
        read_words("")
        models = Models(self, resolve_profile(self.profile))
        if self.profile == "paper":
            load_llmlingua(models.name("encoder") or "")
        else:
            for role in ROLES:
                if role != "encoder" or self.route in ("auto", "neural"):
                    models.load(role)
        return self
