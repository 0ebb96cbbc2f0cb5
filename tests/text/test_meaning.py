"""A kept claim still says what it said."""

import random

import pytest

import samples
from trimetric import Compressor
from trimetric.text.cuts import Scopes
from trimetric.text.languages import LANGUAGES, is_listed_language

VALUES = [
    "$3,407,115.20", "12 March 2031", "March 12, 2031", "4.5 million litres", "1 250 000 kr", "+44 20 7946 0958",
    "2031-03-12 08:15:00", "https://example.org/a?b=1&c=2#d", "ops+night@example.org", "v4.12.0-beta.3", "E = m * c",
    "$a^2 + b^2 = c^2$", "`git push --force`", '<a href="x y">', "-17.5 °C",
]  # fmt: skip


def outputs(chunks, query):
    for ceiling in range(1, 70):
        result = Compressor(max_tokens=ceiling).compress(chunks, query)
        assert set(result.report.guard.failures) <= {"terms", "evidence"}
        yield result


@pytest.mark.parametrize("value", VALUES)
@pytest.mark.parametrize("query", ["What does the ledger show?", "linen"])
def test_a_value_is_whole_or_absent(value, query):
    text = (
        f"{samples.prose(2)} The ledger of the club shows {value} on the last page of the book. {samples.prose(2, 1)}"
    )
    start = text.index(value)
    for result in outputs(text, query):
        edges = [edge for chunk in result.chunks for span in chunk.spans for edge in span]
        assert not any(start < edge < start + len(value) for edge in edges)


@pytest.mark.parametrize(
    ("claim", "trigger", "required"),
    [
        ("The deposit isn't refundable after the start of the course.", "refundable", "isn't"),
        ("Under no circumstances will the club lend the trailer to a guest.", "trailer", "no circumstances"),
        ("The deposit is refundable in full and by cheque unless the trailer is damaged.", "refundable", "unless the"),
        ("The deposit is refundable. However, this does not apply to the trailer.", "refundable", "does not apply"),
        ("The deposit is refundable. Except for the trailer, that is.", "refundable", "Except for"),
        ("The deposit is refundable. Students, however, forfeit it.", "refundable", "Students, however"),
        ("The deposit is refundable. The rule does not apply to groups.", "refundable", "not apply to groups"),
        ("The Aster Hall stands by the weir. It is tall. It burned down in 1921.", "burned", "Aster Hall"),
        ("Die Kaution wird nach dem Ende der Miete nicht erstattet.", "Kaution wird", "nicht erstattet"),
    ],
)
def test_a_claim_keeps_what_qualifies_it(claim, trigger, required):
    for query in (trigger, "linen"):
        texts = [result.text for result in outputs(samples.hidden_in_prose(claim), query)]
        assert all(required in text for text in texts if trigger in text)
        assert query == "linen" or trigger in texts[-1]


def test_random_cuts_never_lose_a_negation():
    generator = random.Random(3)
    for _ in range(150):
        sentences = [samples.sentence(generator) for _ in range(8)]
        sentences[::2] = [
            text[:-1] + generator.choice([", but never on Sundays.", " only if asked."]) for text in sentences[::2]
        ]
        text = " ".join(sentences)
        for chunk in Compressor(max_tokens=generator.randint(5, 90)).compress(text, "linen crates").chunks:
            for start, end in chunk.spans:
                lost = text[text.rfind(".", 0, start) + 1 : start] + text[end : text.index(".", end - 1)]
                assert "never" not in lost
                assert "only" not in lost


NEGATED = {
    "english": ("The ferry to the island does not sail.", "The ferry"),
    "german": ("Die Fähre zur Insel fährt im Winter nicht.", "Die Fähre zur Insel fährt"),
    "spanish": ("El ferry de la isla nunca sale.", "sale."),
    "french": ("Le bac pour les îles n'arrive pas.", "Le bac"),
    "portuguese": ("O seguro das casas da cidade não cobre danos por inundação.", "cobre danos"),
    "italian": ("Il traghetto per le isole non parte durante l'inverno.", "parte durante"),
    "russian": ("Этот паром был не готов, как и катер.", "готов"),
    "arabic": ("العبارة التي في الميناء لا تبحر.", "تبحر"),
    "hindi": ("नाव सर्दी में नहीं चलती है।", "चलती है"),
    "chinese": ("渡轮在冬天，是不开的。", "渡轮在冬天"),
    "thai": ("เรือที่ท่า ไม่ออกในฤดูฝน", "เรือที่ท่า"),
}


@pytest.mark.parametrize("language", [language.name for language in LANGUAGES])
def test_each_listed_language_has_its_negation_found(language):
    sentence, part = NEGATED[language]
    assert is_listed_language(sentence)
    assert not Scopes(sentence).allow((sentence.index(part), sentence.index(part) + len(part)))


@pytest.mark.parametrize(
    "sentence",
    [
        "Bu sigorta sel ve deprem nedeniyle oluşan hasarları hiçbir durumda karşılamaz.",
        "この保険は、洪水に関する損害を、補償しません。",
    ],
)
def test_sentences_in_other_languages_are_never_cut(sentence):
    for result in outputs(" ".join([sentence] * 4), sentence[:10]):
        assert not result.text.replace(sentence, "").replace("[… relevant text omitted]", "").strip("… \n")


def test_a_sentence_larger_than_the_budget_gives_its_best_part():
    clauses = [text.lower() for text in samples.prose(14).rstrip(".").split(". ")]
    sentence = ", ".join([*clauses[:7], "the vault code is 4471", *clauses[7:]]) + "."
    result = Compressor(max_tokens=20).compress(sentence, "What is the vault code?")
    assert "the vault code is 4471" in result.text
    assert result.text.startswith("…")
    assert result.text.endswith("…")


def test_a_transcript_keeps_a_negation_with_its_claim():
    for shift in range(20):
        words = samples.prose(40).lower().replace(".", " um").split()
        text = " ".join([*words[: 100 + shift], "the barge is not going to sail on tuesday", *words[100 + shift :]])
        assert (
            "not going to sail on tuesday" in Compressor(max_tokens=70).compress(text, "Will it sail on Tuesday?").text
        )
