"""How text is cut into units."""

import textwrap

import pytest
from hypothesis import given

import samples
from test_promises import scraps
from trimetric.text.parse.blocks import split_units


def cut(text):
    units = split_units(text)
    return [text[start:end] for start, end in zip(units.starts, units.ends, strict=True)]


def kinds(text):
    return "".join(split_units(text).kinds)


@given(scraps)
def test_units_are_in_order_and_leave_out_only_separators(text):
    units = split_units(text)
    edges = [0, *(edge for span in zip(units.starts, units.ends, strict=True) for edge in span), len(text)]
    assert edges == sorted(edges)
    assert all(start < end for start, end in zip(units.starts, units.ends, strict=True))
    assert (
        not "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        .replace(",", "")
        .split()
    )


@pytest.mark.parametrize(
    "sentence",
    [
        "Prof. B. K. Lind met Mr. Oyo on Oct. 9 at 4 p.m. in Bldg. 7 today.",
        "Die Frist endet lt. § 9 Abs. 1 am 12. Oktober um acht.",
        "See https://example.org/a.B?x=1.Y#Z for more.",
        "It costs $1,250.75 or 3.5% of v2.0.1-rc.2 sales.",
        "Let $f(x) = 1. X + 2$ hold.",
        "Run `make all. Then stop` at once.",
        "The boiler inspection starts at 8 a.m. Thursday in the cellar.",
        "Die Brücke kostet rund 12 Mio. Euro und wird beim 23. Stadtfest eröffnet.",
        'Click <a title="Go on. Now">here</a> first.',
    ],
)
def test_a_sentence_is_not_split_inside(sentence):
    assert cut(f"We begin here. {sentence} Then we stop.") == ["We begin here.", sentence, "Then we stop."]


@pytest.mark.parametrize(
    "sentences", [["港口开放。", "渡轮停航！"], ["नाव आई। ", "हम गए।"], ["هل وصلت السفينة؟ ", "نعم وصلت."]]
)
def test_sentences_in_other_scripts(sentences):
    assert cut("".join(sentences)) == [sentence.strip() for sentence in sentences]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("width", [35, 52, 80])
def test_hard_wraps_do_not_end_sentences(width, line_end):
    text = samples.prose(15)
    assert [" ".join(unit.split()) for unit in cut(line_end.join(textwrap.wrap(text, width)))] == cut(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Title\nOne thing. Another.\n\nPlain title\nMore text follows here.", "hsshs"),
        ("Pack these:\n- socks\n  - wool\n1. Boots. Dry ones.", "siiis"),
        (samples.orders_table(2), "trr"),
        *((samples.orders_csv(3, delimiter), "trrr") for delimiter in ",;\t|"),
        ('id,note\n1,"two\nlines"\n2,"a, b"\n3,c', "trrr"),
        ("Stock on Monday\n\nid,size\n1,2\n\n3,4\n5,6,7\nThat is all.", "htrrrs"),
        ("We came, we saw, we left.\nThey ate, drank, and slept.\nYou ran, fell, and rose.", "sss"),
        ("Before.\n```sh\nls. Then\n\n# not a heading\n```\nAfter.", "scs"),
        ("Before.\n$$\nx = 1. Y\n$$\n\\begin{align}\na &= b\n\\end{align}\nAfter.", "sccs"),
        ("def f(x):\n    y = 1\n\n    return y\n\ndef g():\n    pass\nThat is the module.", "cs"),
        ("function f(a) {\n  return a;\n}\nThat is all.", "cs"),
        ("SELECT id, name\nFROM users\nWHERE id = 3;\n\nThat is all.", "cs"),
        (samples.log(3), "lll"),
        ("name: Ada\nrole: pilot\nbase: Oslo", "lll"),
        ('{"a": 1}\n{"a": 2}', "jj"),
        ('It said:\n{"a": 1}\nAnd stopped.', "sds"),
        ("[1] A cited book. [2] Another one.", "ss"),
        ("<p>First point.</p><p>Second point.</p>", "ss"),
    ],
)
def test_structure_is_recognised(text, expected):
    assert kinds(text) == expected
