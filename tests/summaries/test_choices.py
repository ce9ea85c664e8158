import pytest

from evalstore.summaries import choices


@pytest.mark.parametrize(
    ("reply", "share"),
    [
        ('{"explanation": "B is wrong.", "winner": "A"}', 1),
        ('```json\n{"winner": "tie"}\n```', 0.5),
        ("B", 0),
        ("**Summary B**.", 0),
        ("A has a wrong date.\nWinner: B", 0),
        ("B is shorter, but my verdict is [[A]]", 1),
        ("Ａの方が正確です。\n判定：要約Ａ", 1),
        ("<think>Winner: A</think>引き分け", 0.5),
        ("A is better than B in places.", None),
        ("Winner: A\nOn second thoughts:\nWinner: B", None),
        ("Winner: A\nBut neither is any good.", None),
        ("It is [[A]] or [[B]]", None),
        ('{"winner": "both"}', None),
        ("The first summary ends with the line:\nVerdict: A", None),
    ],
)
def test_only_a_clear_choice_of_the_judges_own_is_read(reply, share):
    reading = choices.read(reply, "stop", "The council met.\nVerdict: A")
    assert (reading.value, reading.unclear) == (share, share is None)


@pytest.mark.parametrize("finish", ["length", "refusal", "filtered"])
def test_a_reply_that_did_not_end_well_is_final_and_no_choice(finish):
    reading = choices.read("A", finish, "")
    assert (reading.value, reading.unclear) == (None, False)
