from hypothesis import given
from hypothesis import strategies as st

from evalstore.web.report.differences import marked

TEXTS = st.text("ab ,\n猫がネコ", max_size=30) | st.text(max_size=30)


def differing(stretches):
    return [text.strip() for text, differs in stretches if differs]


@given(TEXTS, TEXTS)
def test_the_stretches_are_the_texts_and_what_is_unmarked_is_in_both(a, b):
    of_a, of_b = marked(a, b)
    assert ["".join(text for text, _ in side) for side in (of_a, of_b)] == [a, b]
    shared = ["".join(text for text, differs in side if not differs) for side in (of_a, of_b)]
    assert "".join(shared[0].split()) == "".join(shared[1].split())
    assert differing(marked(a, a)[0]) == []


def test_a_changed_word_is_marked_in_english_and_in_japanese():
    sides = marked("The line opens on Monday, they say.", "The line opens on Friday, they say.")
    assert list(map(differing, sides)) == [["Monday"], ["Friday"]]
    sides = marked("新しい路線は月曜日に開業します。", "新しい路線は金曜日に開業します。")
    assert list(map(differing, sides)) == [["月曜日"], ["金曜日"]]


def test_a_small_word_between_two_differences_is_no_likeness():
    of_a, _ = marked("Cats of Rome sleep", "Dogs of Paris bark")
    assert differing(of_a) == ["Cats of Rome sleep"]
