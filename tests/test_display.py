"""A result shown in a notebook, a page or a terminal."""

import json
import pickle
import sys
from html.parser import HTMLParser

import pytest

import samples
from chats import small_talk, user
from trimetric import Compressor
from trimetric.cli import main
from trimetric.display.messages import marked_messages

HOSTILE = "<script>alert(1)</script> </div> $x$ \x1b[2J is the lighthouse key."
RULE = "If you cancel early, the deposit is refunded in full."
EXCEPTION = "However, this does not apply to regatta week."


class Page(HTMLParser):
    """The texts of a page, by their class or else by their tag."""

    def __init__(self, html):
        super().__init__()
        self.texts, self._name = {None: [""]}, None
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self._name = dict(attrs).get("class", tag)
        self.texts.setdefault(self._name, []).append("")

    def handle_data(self, data):
        self.texts[self._name][-1] += data

    def handle_endtag(self, tag):
        self._name = None


def reason_for(text, result):
    passages = (passage for marked in result.view().texts for passage in marked.passages(fold=False))
    return next(reason for reason, runs in passages if any(text in run.text for run in runs))


def test_a_result_shows_its_output_and_keeps_it_text():
    chunks = [*samples.hidden_in_prose(HOSTILE), samples.prose(80)]
    result = Compressor(max_tokens=40).compress(chunks, "<b>lighthouse</b>")
    page = Page(result._repr_html_())
    assert page.texts["text output"] == [result.text]
    kept = [chunks[each.index][start:end] for each in result.chunks for start, end in each.spans]
    assert " ".join(page.texts["mark"][1:]).split() == " ".join(kept).split()
    assert {"script", "b"}.isdisjoint(page.texts)


def test_a_notebook_folds_long_dropped_text_and_a_page_does_not():
    result = Compressor(max_tokens=15).compress([RULE, " ".join(f"Boat {n} is blue." for n in range(300))], "deposit")
    assert "more characters⟩" in result._repr_html_()
    assert "Boat 150 is blue." in result.to_html()


def test_each_passage_says_why_it_was_kept_or_dropped():
    filler = samples.prose(6)
    chunks = [f"{filler} {RULE} {EXCEPTION}", "Ticket ZX-81 is open.", "Dogs travel free.", filler]
    result = Compressor(max_tokens=40, protect=r"ZX-\d+").compress(chunks, "Is the deposit refunded?", pinned=[2])
    assert reason_for(RULE, result).startswith("Kept for its high score")
    assert reason_for(RULE, result).endswith("matches “deposit”, “refunded”).")
    assert reason_for(EXCEPTION, result).startswith("Kept, because other kept text needs it")
    assert reason_for("ZX-81", result).startswith("Kept, because it matches a protected pattern")
    assert reason_for("Dogs", result) == "Kept, because it is pinned."
    assert reason_for(filler[:30], result).startswith("Dropped")
    assert pickle.loads(pickle.dumps(result)).view() == result.view()


def test_a_chunks_title_says_what_became_of_it():
    chunks = [RULE, " ", RULE, samples.prose(9)]
    view = Compressor(max_tokens=13).compress(chunks, "Is the deposit refunded?").view()
    assert [marked.title for marked in view.texts] == [
        "chunk 0: kept whole",
        "chunk 1: dropped, because it is blank",
        "chunk 2: dropped, because it repeats chunk 0",
        "chunk 3: dropped, because other text scored higher",
    ]


def test_text_that_was_left_alone_is_shown_once():
    assert Compressor().compress(RULE).to_html().count(RULE) == 1


def test_a_conversation_shows_what_is_sent_and_what_is_not():
    messages = [*small_talk(30), user(HOSTILE)]
    result = Compressor(max_tokens=150).compress_messages(messages)
    page = Page(result._repr_html_())
    assert page.texts["mark"][1:] == [message["content"] for message in result.messages]
    assert messages[1]["content"] in page.texts["del"][1]
    assert "script" not in page.texts


def test_each_message_says_what_became_of_it():
    call = {"id": "c1", "type": "function", "function": {"name": "read", "arguments": '{"page": 2}'}}
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    source = [
        {"role": "system", "content": "Be brief."},
        user("Hello."),
        {"role": "user", "content": [{"type": "text", "text": "Look."}, image]},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "One. Two."},
    ]
    sent = [source[0], user("[earlier: a greeting]"), source[3], source[4] | {"content": "One. …"}]
    assert [(each.title, each.text) for each in marked_messages(source, sent, [0, None, 3, 4])] == [
        ("message 0, system: kept, as instructions always are", "Be brief."),
        ("messages 1 to 2: dropped, to make room for newer messages", "user: Hello.\nuser: Look.\n⟨image_url⟩"),
        ("user: added, to stand for what was dropped", "[earlier: a greeting]"),
        ("message 3, assistant: kept", 'read({"page": 2})'),
        ("message 4, tool: rewritten, to fit the budget", "One. …"),
        ("message 4 as it was", "One. Two."),
    ]


@pytest.mark.parametrize("is_terminal", [False, True])
def test_the_command_explains_and_writes_a_page(tmp_path, capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    (source := tmp_path / "<i>.txt").write_text(text := f"{samples.prose(60)} {HOSTILE}")
    views = ["--explain", "--html", str(tmp_path / "a.html")]
    assert main(["compress", str(source), "-q", "lighthouse", "-n", "35", *views]) == 0
    shown = capsys.readouterr().out
    assert "\x1b[2J" not in shown
    assert "Dropped for its low score" in shown
    assert "is the lighthouse key." in shown.partition("What the model gets")[2]
    assert ("\x1b[2m" in shown, "[-" in shown) == (is_terminal, not is_terminal)
    page = Page((tmp_path / "a.html").read_text(encoding="utf-8"))
    assert sorted(" ".join(page.texts["mark"][1:] + page.texts["del"][1:]).split()) == sorted(text.split())
    assert page.texts["figcaption"] == [f"{source}: kept in part"]


def test_the_command_takes_a_conversation(tmp_path, capsys):
    messages = [*small_talk(30), user("Where is the key?")]
    (path := tmp_path / "chat.json").write_text(json.dumps(messages))
    command = ["compress", str(path), "--messages", "-n", "150"]
    assert main(command) == 0
    assert json.loads(capsys.readouterr().out) == Compressor(max_tokens=150).compress_messages(messages).messages
    assert main([*command, "--explain"]) == 0
    assert "dropped, to make room" in capsys.readouterr().out
    path.write_text('["hello"]')
    assert main(command) == 2
    assert "needs a JSON list of messages" in capsys.readouterr().err
