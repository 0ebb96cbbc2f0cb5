"""A result shown in a notebook, a page or a terminal."""

import sys
from html.parser import HTMLParser

import pytest

import samples
from chats import small_talk, user
from trimetric import Compressor
from trimetric.cli import main

HOSTILE = "<script>alert(1)</script> </div> $x$ \x1b[2J is the lighthouse key."


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.texts, self._tag = {}, None
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self._tag = tag
        self.texts.setdefault(tag, []).append("")

    def handle_data(self, data):
        self.texts[self._tag][-1] += data if self._tag else ""

    def handle_endtag(self, tag):
        self._tag = None
        self.texts.setdefault(None, [""])


def test_a_result_marks_its_source_and_keeps_it_text():
    chunks = [*samples.hidden_in_prose(HOSTILE), samples.prose(80)]
    result = Compressor(max_tokens=40).compress(chunks, "<b>lighthouse</b>")
    page = Page(result._repr_html_())
    assert page.texts["mark"][1:] == [
        chunks[each.index][start:end] for each in result.chunks for start, end in each.spans
    ]
    assert {"script", "b"}.isdisjoint(page.texts)
    assert page.texts["dt"] == ["query", "tokens", "route", "signals", "guard"]
    assert "more characters⟩" in page.texts["del"][-1]


def test_a_conversation_shows_what_is_sent():
    page = Page(Compressor(max_tokens=150).compress_messages([*small_talk(30), user(HOSTILE)])._repr_html_())
    assert page.texts["mark"][-1] == HOSTILE
    assert "script" not in page.texts


@pytest.mark.parametrize("is_terminal", [False, True])
def test_the_command_explains_and_writes_a_page(tmp_path, capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    (source := tmp_path / "<i>.txt").write_text(text := f"{samples.prose(60)} {HOSTILE}")
    assert (
        main(["compress", str(source), "-q", "lighthouse", "-n", "35", "--explain", "--html", str(tmp_path / "a.html")])
        == 0
    )
    shown = capsys.readouterr().out
    assert "\x1b[2J" not in shown
    assert ("\x1b[2m" in shown, "[-" in shown) == (is_terminal, not is_terminal)
    page = Page((tmp_path / "a.html").read_text(encoding="utf-8"))
    assert len("".join(page.texts["mark"][1:] + page.texts["del"][1:])) == len(text)
    assert page.texts["figcaption"] == [str(source)]
