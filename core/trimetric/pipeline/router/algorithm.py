"""Algorithm 1 of arXiv 2609.17564."""

from trimetric.models.profiles import Profile
from trimetric.result import Route, Signals


def choose_route(signals: Signals, profile: Profile) -> tuple[Route, str]:
    """The paper's verdict and the reason for it."""
    size = f"{signals.words:,} words"
    if signals.words < profile.low_words:
        return "raw", f"{size} is under {profile.low_words:,}"
    if signals.words > profile.crossover_words:
        return "lexical", f"{size} is over {profile.crossover_words:,}"
    if signals.keyword_density > profile.max_keyword_density:
        return "raw", f"keyword density {signals.keyword_density:.2f} is over {profile.max_keyword_density}"
    if signals.type_token_ratio > profile.max_type_token_ratio:
        return "raw", f"type-token ratio {signals.type_token_ratio:.2f} is over {profile.max_type_token_ratio}"
    return "neural", f"{size} of redundant prose suits the Neural route"
