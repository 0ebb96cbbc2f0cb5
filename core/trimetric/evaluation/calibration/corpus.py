"""The text of graded lengths that is timed."""

import numpy as np

from trimetric.evaluation.examples import Example

SHORTEST, LONGEST = 500, 8000  # words


def graded_texts(examples: list[Example], count: int) -> list[str]:
    """Texts of 500 to 8,000 words, from different places in the corpus, in an order that mixes the lengths."""
    words = " ".join(example.text for example in examples).split()
    if len(words) < LONGEST:
        raise ValueError(f"calibration needs {LONGEST:,} words of text, and the files have {len(words):,}")
    generator = np.random.default_rng(0)
    lengths = generator.permutation(np.geomspace(SHORTEST, LONGEST, count).round().astype(int))
    starts = generator.integers(0, len(words) - lengths + 1)
    return [" ".join(words[start : start + length]) for start, length in zip(starts, lengths, strict=True)]
