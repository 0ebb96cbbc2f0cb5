"""The order in which a history loses things, and what must stay true when it does."""

import json

import pytest

import samples
from chats import SYSTEM, assistant, size, tool_use, transcript, user
from trimetric import Compressor


def sent(messages, **settings):
    return Compressor(**settings).compress_messages(messages).messages


def chatter(rounds, sentences=8):
    asked = [user(f"Tell me about berth {number} of the harbour.") for number in range(rounds)]
    return [each for at, message in enumerate(asked) for each in (message, assistant(samples.prose(sentences, at)))]


def reading(pages):
    return [message for page in range(pages) for message in tool_use(f"p{page}", samples.prose(25, page), page=page)]


def test_results_go_first_then_prose_then_calls_and_the_users_words_last():
    messages, order = [SYSTEM], []
    for number in range(12):
        messages += [user(f"Check berth {number}."), *tool_use(number, samples.prose(30, number), berth=number)]
        messages.append(assistant(samples.prose(6, 50 + number)))
    first = dict(zip(("user", "call", "result", "prose"), messages[1:5], strict=True))
    for ceiling in range(size(messages) - 100, 100, -100):
        output = sent([*messages, user("Go on.")], max_tokens=ceiling)
        order += [name for name, message in first.items() if message not in output and name not in order]
    assert order == ["result", "prose", "call", "user"]


def test_an_old_result_leaves_its_tool_and_how_it_ended_and_a_short_one_stays():
    build = f"make all\n{samples.prose(40)}\nexit status 2"
    messages = [user("Build it."), *tool_use(1, build, "shell"), *tool_use(2, "Sent.", "mail"), *reading(8)]
    output = sent(messages, max_tokens=2500)
    assert [output[2]["content"], output[4]["content"]] == ["make all\n… shell result omitted\nexit status 2", "Sent."]


def test_a_call_that_acted_leaves_a_record_however_long_the_run():
    messages = [user("Tell the supplier, then read on."), *tool_use(1, "Sent.", "mail", to="kim"), *reading(150)]
    output = sent(messages, max_tokens=1500)
    assert output[0] == messages[0]
    assert "[called mail(kim) → Sent.]" in transcript(output)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("My address is 4 Mill Lane.", "I moved, it is 9 Dock Road."),
        ("Meine Adresse ist Mühlweg 4.", "Schick alles an die Hafenstraße 9."),
        ("Never use the north gate.", "The north gate is fine again."),
    ],
)
@pytest.mark.parametrize("ceiling", [150, 300, 600, 1200])
def test_a_statement_never_outlasts_the_one_that_changes_it(old, new, ceiling):
    messages = [user(old), assistant("Noted."), *chatter(20), user(new), assistant("Noted."), *chatter(40)]
    output = transcript(sent([*messages, user(f"Do you remember this: {old[:9]}?")], max_tokens=ceiling))
    assert new in output or old not in output


def test_a_standing_rule_outlasts_later_talk():
    rule = user("Never push to the main branch.")
    assert rule in sent([rule, assistant("Understood."), *chatter(200), user("Go on.")], max_tokens=800)


def test_a_request_keeps_its_outcome():
    done = [user("Set the fee to $84."), *tool_use(1, "{}"), assistant(f"Done, it is live. {samples.prose(9)}")]
    output = transcript(sent([*done, *chatter(30), user("Go on.")], max_tokens=1200))
    assert "Set the fee to $84.\n" in output
    assert "Done, it is live." in output


def test_the_task_stays_when_the_user_only_says_to_go_on():
    task = user("Translate each heading into Portuguese.")
    assert task in sent(
        [*chatter(30), task, *reading(20), assistant("More?"), user("Yes."), *reading(20)], max_tokens=700
    )


def test_with_no_settings_a_compaction_leaves_a_working_set_and_all_that_the_user_said():
    messages = [*chatter(130, 35), user("Go on.")]
    output = sent(messages)
    assert 15_000 < size(output) < size(messages) - 20_000
    assert all(message in output for message in messages[::2])


def test_source_code_that_is_spoken_of_outlasts_newer_output():
    source = "\n".join(f"def level_{n}(tide):\n    height = tide * {n}\n    return height\n" for n in range(150))
    last = tool_use(2, "ok")
    last[0]["content"] = "The fault is in level_88."
    output = sent([user("Fix it."), *tool_use(1, source), *reading(12), *last], max_tokens=1500)
    assert "def level_88(tide):\n    height = tide * 88\n" in transcript(output)


def test_listed_values_are_real_ones():
    mails = [json.dumps({"body": f"{samples.prose(12, n)}\nORD-{20800 + n}"}) for n in range(20)]
    messages = [user("Read my mail."), *(each for at, mail in enumerate(mails) for each in tool_use(at, mail))]
    listed = transcript(sent(messages, max_tokens=900)).partition("Values in the omitted text: ")[2].partition("]")[0]
    assert set(listed.split(", ")) <= {f"ORD-{20800 + n}" for n in range(20)}


def test_tool_text_never_gains_the_users_role():
    page = f"{samples.prose(30)} The harbour password is heron. {samples.prose(30, 1)}"
    messages = [user("Read it."), *tool_use(1, page), assistant("I have."), *chatter(30)]
    output = sent([*messages, user("What is the harbour password?")], max_tokens=1000)
    assert [message["role"] for message in output if "heron" in str(message)] == ["tool"]
