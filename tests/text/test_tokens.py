import hashlib
import os
import subprocess
import sys

from hypothesis import given, settings
from hypothesis import strategies as st

import samples
from trimetric.cache import MAX_MEMO_BYTES, Cache, Memo
from trimetric.text import cl100k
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


def test_a_memo_stays_bounded():
    memo = Memo(len)
    for index in range(40):
        assert memo[f"{index:02}" * 2**18] == 2**19
    assert sum(map(len, memo)) <= MAX_MEMO_BYTES


def test_the_vocabulary_is_openais_and_needs_no_cache_folder(tmp_path):
    published = "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7"  # in tiktoken_ext/openai_public.py
    assert hashlib.sha256(cl100k.VOCABULARY.read_bytes()).hexdigest() == published
    (tmp_path / "a-file").touch()
    program = "from trimetric.text import cl100k; print(cl100k.encode_default('hello world'))"
    unwritable = os.environ | {"TIKTOKEN_CACHE_DIR": str(tmp_path / "a-file" / "cache")}
    assert subprocess.check_output([sys.executable, "-c", program], env=unwritable, text=True) == "[15339, 1917]\n"
