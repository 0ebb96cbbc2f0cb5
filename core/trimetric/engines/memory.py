"""How a GPU is split between the engine and the encoder (arXiv 2609.17564, section 3.2). Sizes are in GB."""

import logging

GB = 1e9
ENCODER_GB, SLACK_GB, KV_CACHE_GB, PAPER_WEIGHTS_GB = 2.5, 0.1, 3.5, 5.5
_MEASURED_ALLOWANCE = 1.0  # the paper ran stably at 0.50 of 16 GB, this far under Equation 5

logger = logging.getLogger("trimetric")


def max_utilization(total: float) -> float:
    """This is Equation 4. At a higher setting, the encoder has no room."""
    return (total - ENCODER_GB - SLACK_GB) / total


def min_utilization(total: float, weights: float) -> float:
    """This is Equation 5. At a lower setting, long prompts compete for the KV cache."""
    return (weights + KV_CACHE_GB) / total


def check_utilization(utilization: float, total: float, weights: float, one_window: float) -> None:
    """Refuse a setting that cannot start, and explain one that will work badly."""
    low, high = min_utilization(total, weights), max_utilization(total)
    setting = f"gpu_memory_utilization={utilization:g} gives the engine {utilization * total:.1f} of {total:.1f} GB"
    advice = f"the safe range is {low:.2f} to {high:.2f}" if low <= high else "no setting leaves room for both"
    if utilization * total < weights + one_window:
        needs = f"{weights:.1f} for weights and {one_window:.1f} for one full window"
        raise ValueError(f"{setting}, but it needs {needs}; {advice}")
    if utilization > high:
        logger.warning("%s, so the encoder may not fit and Neural would fall back; %s", setting, advice)
    elif utilization * total < low * total - _MEASURED_ALLOWANCE:
        logger.warning("%s, so long prompts will wait for each other; %s", setting, advice)
