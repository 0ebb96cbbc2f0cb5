import hashlib
from importlib.resources import files

from hypothesis import given, settings
from hypothesis import strategies as st

import samples
from trimetric.cache import MAX_MEMO_CHARACTERS, Cache, Memo
from trimetric.text.tokens import Counter, load_tokenizer

PARTS = [*" \n\r\t.?।…。/'\"a1图\xa0\x1c\x85\u3000\u2028\u0301", "  ", ". ", "\n\n", "'s", "word", "\ud83d", "\ude00"]
texts = st.lists(st.sampled_from(PARTS), max_size=25).map("".join)


@settings(max_examples=max(2000, settings.default.max_examples))
@given(st.lists(texts, max_size=3))
def test_piecewise_counts_equal_tiktoken(chunks):
    counter = Counter(load_tokenizer("cl100k_base"), Cache())
    counter.learn(chunks[:2])
    assert [counter(text) for text in chunks] == [samples.count(text) for text in chunks]
    labelled = [f"{label}\n\n{text}" for label, text in zip(chunks[::-1], chunks, strict=True)]
    assert counter.joined(labelled) == samples.count("\n\n".join(labelled))
    assert counter.joined(chunks) == samples.count("\n\n".join(chunks))


def test_the_packaged_vocabulary_is_the_one_that_tiktoken_expects():
    vocabulary = files("tiktoken_ext").joinpath("data/cl100k_base.tiktoken").read_bytes()
    assert hashlib.sha256(vocabulary).hexdigest() in files("tiktoken_ext").joinpath("openai_public.py").read_text()


def test_a_memo_stays_bounded():
    memo = Memo(len)
    for index in range(40):
        assert memo[f"{index:02}" * 2**18] == 2**19
    assert sum(map(len, memo)) <= MAX_MEMO_CHARACTERS
