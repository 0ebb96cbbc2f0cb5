"""The words that carry a sentence's logic, for each language in which a sentence may be cut."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from trimetric.text.tokens import without_surrogates
from trimetric.text.words import IDEOGRAPHS, SYLLABICS, read_words


@dataclass(frozen=True)
class Language:
    """Each list is split at white space; `_` stands for a space within a phrase, which is a regular expression."""

    name: str
    code: str  # ISO 639-1
    stop_words: str
    negations: str
    conditions: str  # limit the claim of their own sentence
    exceptions: str  # open a sentence that limits the one before
    pronouns: str  # open a sentence whose subject stands in an earlier one


ENGLISH = Language(
    "english",
    code="en",
    stop_words="""a about after all also am an and any are as at be been before being both but by can could did do does
        for from had has have he her here him his how i if in into is it its me my of on or our s she should so some
        such t than that the their them then there these they this those to us was we were what when where which who
        whom whose why will with would you your many much please tell""",
    negations="""not no never none nor neither nobody nothing nowhere cannot without hardly scarcely barely rarely
        seldom non unable excluded exclude excludes exclusion exclusions prohibited forbidden denied denies refused
        refuses false untrue fails_to failed_to dont doesnt didnt isnt arent wasnt cant wont""",
    conditions="""unless except excepting excluding but only if until provided providing however although though
        subject_to apart_from other_than save_for as_long_as so_long_as instead_of rather_than notwithstanding""",
    exceptions="""however but except unless yet nevertheless nonetheless notwithstanding provided otherwise only_if
        that_said even_so exception exceptions the_exception the_only_exception an_exception one_exception not_if
        this_does_not this_doesn't this_doesn’t that_does_not this_excludes this_is_not this_will_not this_only
        this_applies_only these_do_not it_does_not_apply excluded excluding""",
    pronouns="""it he she they its his her their the_latter the_former this_is this_was this_has this_means this_will
        this_\\w+s this_\\w+ed
        this_can this_may this_makes this_includes that_is that_was these_are these_were these_include those_are
        those_were both_are both_were""",
)
LANGUAGES = (
    ENGLISH,
    Language(
        "german",
        code="de",
        stop_words="""der die das den dem des ein eine einen einem einer und oder ist sind war waren wird werden wurde
            wurden hat haben hatte in im an am auf aus bei für mit nach von vom zu zum zur wie was wer wen wem wo wann
            warum welche welcher welches welchen welchem viele es sich als man ich""",
        negations="nicht kein keine keinen keinem keiner keines nie niemals nichts niemand weder ohne kaum verboten",
        conditions="außer ausser aber nur wenn falls sofern soweit solange jedoch ausgenommen es_sei_denn",
        exceptions="jedoch aber allerdings ausgenommen außer dennoch dies_gilt_nicht das_gilt_nicht",
        pronouns="er sie es seine ihre dies",
    ),
    Language(
        "spanish",
        code="es",
        stop_words="""el la los las un una unos de del al a en y o que qué es son fue fueron era se su sus por para con
            cuál cuáles quién cómo cuándo dónde cuánto cuántos cuántas lo le ha""",
        negations="no nunca jamás ni nada nadie ningún ninguna ninguno tampoco sin prohibido",
        conditions="salvo excepto pero solo sólo si aunque a_menos_que siempre_que hasta_que",
        exceptions="sin_embargo pero no_obstante salvo excepto",
        pronouns="él ella ellos ellas esto su sus",
    ),
    Language(
        "french",
        code="fr",
        stop_words="""le la les l un une des de du d au aux à en et ou que qu qui quoi quel quelle quels quelles est
            sont était a ont dans pour par sur avec ce se il comment quand où combien pourquoi""",
        negations="ne pas jamais aucun aucune rien ni sans non interdit",
        conditions="sauf excepté hormis mais seulement uniquement si à_moins à_condition toutefois",
        exceptions="cependant toutefois mais néanmoins sauf",
        pronouns="il elle ils elles cela celui-ci celle-ci",
    ),
    Language(
        "portuguese",
        code="pt",
        stop_words="""o a os as um uma de do da dos das em no na nos nas ao aos e ou que é são foi foram era se seu sua
            por pelo pela para com qual quais quem como quando onde quanto quantos quantas""",
        negations="não nao nunca jamais nem nada ninguém nenhum nenhuma tampouco sem proibido vedado",
        conditions="se caso salvo exceto excepto mas porém só somente apenas embora a_menos_que desde_que até_que",
        exceptions="no_entanto contudo porém todavia mas salvo exceto",
        pronouns="ele ela eles elas isso isto",
    ),
    Language(
        "italian",
        code="it",
        stop_words="""il lo la i gli le l un uno una di del della dei delle degli dell a al alla da dal dalla in nel
            nella su sul con per e o che cosa è sono era stato stata ha hanno si chi quale quali qual come quando dove
            quanto quanti quante perché""",
        negations="non mai né niente nulla nessun nessuno nessuna senza vietato",
        conditions="se salvo eccetto tranne però solo soltanto purché qualora a_meno_che finché tuttavia",
        exceptions="tuttavia però eccetto tranne salvo",
        pronouns="lui lei esso essa essi ciò",
    ),
    Language(
        "russian",
        code="ru",
        stop_words="""и в во на с со по к о об от из за у для что как кто где когда какой какая какие каком какого
            сколько почему был была было были это ли""",
        negations="не нет ни никогда никто ничего нельзя без запрещено",
        conditions="кроме если только но однако пока за_исключением при_условии",
        exceptions="однако но кроме_случаев за_исключением тем_не_менее",
        pronouns="он она оно они его её их это",
    ),
    Language(
        "arabic",
        code="ar",
        stop_words="في من على إلى عن ما ماذا متى أين كيف كم هل هو هي التي الذي كان كانت أن أي مع",
        negations="لا لم لن ليس ليست ما غير دون بدون ولا ولم ولن وليس فلا فلم عدم ممنوع",
        conditions="إلا باستثناء عدا لكن ولكن إذا فقط سوى بشرط",
        exceptions="لكن ولكن إلا باستثناء ومع_ذلك",
        pronouns="هو هي هم وهو وهي إنه إنها",
    ),
    Language(
        "hindi",
        code="hi",
        stop_words="का की के को में से पर ने और है हैं था थी थे क्या कौन कब कहाँ कैसे किस कितने कितना एक लिए किया गया",
        negations="नहीं न ना मत बिना",
        conditions="लेकिन परंतु मगर सिवाय छोड़कर अगर यदि केवल बशर्ते जब_तक",
        exceptions="लेकिन परंतु मगर हालांकि हालाँकि",
        pronouns="वह वे यह उसने उन्होंने इसका उसका",
    ),
    Language(
        "chinese",
        code="zh",
        stop_words="什么 多少 哪些 哪个 如何 怎么",
        negations="不 没 沒 无 無 非 未 别 勿 否 禁止",
        conditions="但 除 只 仅 僅 如果 若 否则",
        exceptions="但 不过 不過 然而 除非 可是",
        pronouns="他 她 它 其",
    ),
    Language(
        "thai",
        code="th",
        stop_words="",
        negations="ไม่ มิได้ ห้าม อย่า ไร้ ปราศจาก",
        conditions="แต่ ยกเว้น เว้นแต่ ถ้า หาก เท่านั้น",
        exceptions="แต่ ยกเว้น เว้นแต่ อย่างไรก็ตาม",
        pronouns="เขา เธอ มัน พวกเขา",
    ),
)

UNSPACED = re.compile(f"[{IDEOGRAPHS}{SYLLABICS}]")
_WORD_CHARACTER = r"[\w\u0900-\u0963]"  # `\w` leaves out Devanagari's vowel signs
_SAMPLE = 2000  # characters
_IDENTIFIED = 500  # characters; the identifier takes a millisecond for each 2,000


def _any_of(lists: Iterable[str]) -> str:
    """A pattern for whole words in any case, or for any place in a script without spaces.

    It branches on the first letter, which Python's engine tests many times faster than it ignores case.
    """
    tails: dict[str, list[str]] = {}
    for phrase in sorted({phrase for words in lists for phrase in words.split()}, key=lambda each: (-len(each), each)):
        tails.setdefault(phrase[0], []).append(phrase[1:].replace("_", r"\s+"))
    return "|".join(
        f"{letter}(?:{'|'.join(endings)})"
        if UNSPACED.match(letter)
        else f"{letter}(?<!{_WORD_CHARACTER}.)(?i:{'|'.join(endings)})(?!{_WORD_CHARACTER})"
        for first, endings in tails.items()
        for letter in sorted({first, first.upper()})
    )


NEGATION = re.compile(_any_of(language.negations for language in LANGUAGES) + r"|n['’]t\b|N['’]T\b|n(?<!\w.)['’]")
CONDITION = re.compile(_any_of(language.conditions for language in LANGUAGES))
DEPENDENT_OPENER = re.compile(
    f"[\"'“‘(*_]{{0,3}}+(?:(?P<exception>{_any_of(language.exceptions for language in LANGUAGES)})"
    f"|{_any_of(language.pronouns for language in LANGUAGES)})"
)
# English can also take a claim back from the middle of the next sentence. Each cue has one of the hints in it.
LIMITING_CUE = re.compile(r", however|\bexceptions?\b|(?:not|n['’]t|only) (?:appl(?:y|ies)|true|the case|hold)\b")
LIMITING_HINTS = (", however", "exception", "t appl", "only ", "t true", "t the case", "t hold")


def has_qualifier(text: str) -> bool:
    return bool(NEGATION.search(text) or CONDITION.search(text))


def is_listed_language(sample: str) -> bool:
    """Whether the negations in this text are known, so that a cut can steer clear of them."""
    code = language_of(sample)
    return any(code == language.code for language in LANGUAGES)


def language_of(sample: str) -> str | None:
    """The ISO code of the language, if one is more likely than all the others together."""
    code, probability = _identifier().classify(without_surrogates(sample[:_IDENTIFIED]))
    return code if probability >= 0.5 else None


@cache
def _identifier() -> Any:
    """It takes half a second to load, and most requests cut no sentence."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def is_english(text: str) -> bool:
    """Judged by the opening: mostly ASCII, and no other language's stop words fit it better."""
    sample = text[:_SAMPLE]
    is_latin = len(sample.encode("ascii", "ignore")) >= 0.97 * len(sample)
    return is_latin and stop_words_among(sample.lower().split()) is _stop_lists()[0]


def english_share(words: list[str]) -> float:
    """The share of these words that are English stop words."""
    return sum(map(_stop_lists()[0].__contains__, words)) / max(len(words), 1)


def stop_words_among(words: Iterable[str]) -> frozenset[str]:
    """The folded stop words of the language that these words fit best: `die` and `war` are not always German."""
    distinct = set(words)
    return max(_stop_lists(), key=lambda stop_words: len(stop_words & distinct))


@cache
def _stop_lists() -> list[frozenset[str]]:
    return [frozenset(read_words(language.stop_words).folded.split()) for language in LANGUAGES]
