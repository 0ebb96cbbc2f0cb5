"""What the compressor and the adapters can do besides compressing."""

from typing import Self

from pydantic import model_validator

from trimetric.dispatch import pool_for
from trimetric.models import ROLES, Models
from trimetric.paper import load_llmlingua
from trimetric.runtime.backends import Backend
from trimetric.runtime.loading import forget_failures
from trimetric.scorer.query import parse_query
from trimetric.settings import Settings


class Component(Settings):
    @model_validator(mode="after")
    def _check_pool(self) -> Self:
        if self.url:
            pool_for(self).check()
        return self

    def warm_up(self) -> Self:
        """Download, convert and load the models now, instead of in the first request that needs each.

        Models that failed to load before are tried again.
        """
        if self.url:  # only the fallback runs here
            self.without_pool().warm_up()
            return self
        forget_failures()
        self.active_tokenizer.count("ready")
        parse_query("ready")  # builds the tables for reading words
        models = Models(self, self.active_profile)
        if self.profile == "paper":
            load_llmlingua(models.name("encoder") or "")
        else:
            for role in ROLES:
                if role != "encoder" or self.route in ("auto", "neural"):
                    models.use(role, _run_once)
        return self


def _run_once(backend: Backend) -> None:
    encoding = backend.tokenizer.encode("ready")
    backend.run([(encoding.ids, encoding.type_ids)])
