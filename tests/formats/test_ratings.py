import pytest


@pytest.fixture
def ratings(save):
    """A file of one column of ratings, in the long or the wide shape."""

    def ratings(cells, delimiter=",", wide=False):
        header = ["fluency"] if wide else ["criterion", "value"]
        name = [] if wide else ["fluency"]
        rows = [[f"t{n}", "s", *name, f'"{cell}"'] for n, cell in enumerate(cells)]
        return save("\n".join(map(delimiter.join, [["topic", "system", *header], *rows])))

    return ratings


def test_wide_and_long_give_the_same_rows(load, save):
    wide = save("topic,system,rater,Overall Quality,fluency,note\nt,s,r,4,2.5,fine\n", "wide.csv")
    long = save("topic,system,rater,criterion,value\nt,s,r,overall quality,4\nt,s,r,Fluency,2.5\n")
    for path in (wide, long):
        assert load("judgments", path).values("topic", "system", "rater", "criterion", "value") == [
            ("t", "s", "r", "overall_quality", 4),
            ("t", "s", "r", "fluency", 2.5),
        ]


@pytest.mark.parametrize("wide", [False, True])
def test_an_empty_rating_is_missing_and_counted(load, ratings, wide):
    loaded = load("judgments", ratings(["", "n/a", "0", "NaN", "-", "#N/A"], wide=wide))
    assert loaded.values("topic", "value") == [("t2", 0)]
    assert loaded.said("5 empty cells left out as missing")


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("position", [0, 2])
def test_a_word_among_ratings_is_refused(refusal, ratings, wide, position):
    cells = ["3", "4"]
    cells.insert(position, "good")
    message = refusal("judgments", ratings(cells, wide=wide))
    assert f"line {position + 2}:" in message
    assert '"good" is not a number' in message


@pytest.mark.parametrize(
    ("cells", "delimiter", "decimal", "values"),
    [
        (["+4", ".5", "1e-3", "−2.5", "３．５"], ",", None, [4, 0.5, 0.001, -2.5, 3.5]),
        (["3", "3,5", "1,500"], ";", None, [3, 3.5, 1.5]),
        (["1.500", "0.25"], ";", None, [1.5, 0.25]),
        (["3,5", "1.500,25", "2 000"], ",", ",", [3.5, 1500.25, 2000]),
        (["1,500.25"], ",", ".", [1500.25]),
    ],
)
def test_numbers(load, ratings, cells, delimiter, decimal, values):
    assert load("judgments", ratings(cells, delimiter), decimal=decimal).values("value") == values


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize(
    ("cells", "delimiter", "cause"),
    [
        (["1,500"], ",", "decimal comma or a thousands separator. Pass --decimal"),
        (["1.500", "2"], ";", "may group thousands"),
        (["3,5", "2.5"], ";", "Use one mark"),
        (["80%"], ",", "not a plain number"),
        (["inf"], ",", "not finite"),
        (["1e999"], ",", "not finite"),
    ],
)
def test_a_doubtful_number_is_refused(refusal, ratings, cells, delimiter, cause, wide):
    assert cause in refusal("judgments", ratings(cells, delimiter, wide))


def test_ids_and_row_numbers_are_not_scorers(load, refusal):
    rows = [{"topic": n, "system": "s", "doc_id": n, "index": n, "bleu": 0.5} for n in range(20)]
    assert '"doc_id" only numbers the rows' in refusal("scores", rows)
    assert refusal("scores", rows).endswith("--score bleu")
    assert set(load("scores", rows, score="bleu").values("scorer")) == {"bleu"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("topic,system,value\nt,s,3", "no criterion column"),
        ("topic,system,criterion,score\nt,s,c,3", "--column value=NAME"),
        ("topic,system,aspect,score\nt,s,c,3", "--column criterion=aspect --column value=score"),
        ("topic,system,Rater 1,Rater 2\nt,s,3,4", "seem to be raters"),
        ("topic,system,fluency\nt,s,", "holds no judgments"),
        ("topic,system,criterion,value\nt,s,c,", "every value is empty"),
        ("topic,system,criterion,value\nt,s,c,1\nu,s,c.,2", 'criterion "c." is spelled "c"'),
        ("topic,system,fluency\nt,s,3\nAverage,,3", "totals row"),
    ],
)
def test_a_table_whose_shape_is_unclear_is_refused(refusal, save, text, cause):
    assert cause in refusal("judgments", save(text))


def test_the_rater_option_fills_only_the_gaps(load, save):
    path = save("a,b,value,rater\n1,2,3,\n1,2,4,named\n")
    assert load("similarities", path, rater="given").values("rater") == ["given", "named"]
    assert load("similarities", path).values("rater") == [None, "named"]


def test_a_rating_sheet_names_the_text_instead_of_the_system(load, save):
    loaded = load("judgments", save("topic,text_digest,summary,fluency\nt,abc,12,4\n"))
    assert loaded.values("system", "text_digest", "criterion") == [(None, "abc", "fluency")]
