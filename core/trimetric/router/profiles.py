"""Routing thresholds, by name."""

from dataclasses import dataclass
from typing import Literal

ProfileName = Literal["auto", "lexical"]


@dataclass(frozen=True, slots=True)
class Profile:
    """The default thresholds are those of arXiv 2609.17564, section 3.3."""

    name: str
    low_words: int = 1500
    crossover_words: int = 4332
    max_keyword_density: float = 0.05
    max_type_token_ratio: float = 0.45


LEXICAL = Profile("lexical")


def resolve_profile(name: ProfileName) -> Profile:
    """`"auto"` is the best profile that the install supports."""
    return {"auto": LEXICAL, "lexical": LEXICAL}[name]
