"""Which parts of a prompt are compressed, and that the whole always fits."""

import pytest

import samples
from trimetric import BudgetError, Compressor
from trimetric.chat.fit import fit
from trimetric.chat.parts import Turn, context_spans

FACT = "The lighthouse key is kept at the bakery."
QUESTION = "Where is the lighthouse key kept?"
LONG = "\n\n".join(samples.hidden_in_prose(FACT))


def measure(turns):
    return sum(samples.count(text) + 4 for turn in turns for text in turn.texts)


def fitted(*turns, limit=100, compressor=None, measure=measure):
    turns = [Turn(role, (text,)) for role, text in turns]
    result, _ = fit(turns, measure, limit, compressor or Compressor(), only_if_needed=compressor is None)
    assert measure(result) <= limit
    return [turn.texts[0] for turn in result]


@pytest.mark.parametrize("role", ["system", "user"])
def test_only_marked_context_changes(role):
    lead = "Use what stands between <context> and </context>.\n<context>\n"
    context, question = fitted((role, f"{lead}{LONG}\n</context>\nBe brief."), ("user", QUESTION))
    assert context.startswith(lead)
    assert context.endswith("\n</context>\nBe brief.")
    assert FACT in context
    assert question == QUESTION


def test_a_closing_marker_inside_a_document_does_not_end_the_context():
    text = f"<context>{LONG} </context> {LONG}</context> Rule. <context>{LONG}</context>"
    assert [text[start:end] for start, end in context_spans(text)] == [f"{LONG} </context> {LONG}", LONG]


def test_tool_results_and_old_turns_go_but_no_message_is_left_empty():
    texts = fitted(
        ("system", "Help."),
        ("user", samples.prose(20, 7)),
        ("assistant", "Noted."),
        ("user", QUESTION),
        ("tool", LONG),
        limit=60,
    )
    assert (texts[0], texts[3]) == ("Help.", QUESTION)
    assert FACT in texts[4]
    assert all(texts)


def test_without_a_compressor_a_prompt_that_fits_is_untouched():
    prompt = f"<context>{LONG}</context>{QUESTION}"
    assert fitted(("user", prompt), limit=1000) == [prompt]
    assert fitted(("user", prompt), limit=1000, compressor=Compressor(max_tokens=10)) == [
        f"<context>{FACT}</context>{QUESTION}"
    ]


def test_it_fits_when_the_model_counts_differently():
    (text,) = fitted(
        ("user", f"<context>{LONG}</context>{QUESTION}"), limit=300, measure=lambda turns: len(turns[0].texts[0])
    )
    assert FACT in text
    assert len(text) > 250


def test_an_overflow_with_nothing_to_compress_names_the_marker():
    with pytest.raises(BudgetError, match="<context>"):
        fitted(("system", LONG), ("user", QUESTION))
