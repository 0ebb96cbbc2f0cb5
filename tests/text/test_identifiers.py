from trimetric.text.identifiers import exact_values, find_identifiers


def test_codes_dates_addresses_and_paths_are_identifiers_and_plain_words_are_not():
    text = "Send ORD-20893 and/or HXDUBJ to ada@example.org by 2031-02-03, from src/main.py as user_id."
    found = [word for word, _ in find_identifiers(text)]
    assert found == ["ORD-20893", "HXDUBJ", "ada@example.org", "2031-02-03", "src/main.py", "user_id"]


def test_an_escape_is_no_part_of_an_identifier():
    assert list(find_identifiers(r'"late:\nORD-20893"')) == [("ORD-20893", 8)]


def test_a_number_keeps_its_sign():
    assert exact_values("It fell by -4 to 7%.") == {"-4", "7%"}
