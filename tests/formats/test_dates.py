from datetime import date, datetime, timedelta, timezone

import pandas as pd
import pytest

from evalstore.formats.reading.dates import to_moment
from evalstore.formats.reading.problems import BadValueError


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31", "2024/1/31", "2024.01.31", "20240131", "２０２４／１／３１"),
        *("2024年1月31日", "2024年1月31日(水)", "31 Jan 2024", "31-Jan-2024", "31st January 2024"),
        *("Jan. 31, 2024", "31/01/2024", "1/31/2024", "31.01.2024", "31 Jan 2024 UTC"),
        date(2024, 1, 31),
    ],
)
def test_a_day(cell):
    assert to_moment(cell) == datetime(2024, 1, 31)


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31 15:30", "2024-01-31T15:30:00.000Z", "2024-02-01T00:30:00+0900"),
        *("2024/1/31 3:30 PM", "2024/2/1 12:30 am JST", "2024/1/31 10:30-05:00"),
        *(
            "2024年2月1日 0時30分 +09:00",
            "Wed, 31 Jan 2024 15:30:00 GMT",
            "31 Jan 2024 21:00 GMT+5:30",
        ),
        datetime(2024, 2, 1, 0, 30, tzinfo=timezone(timedelta(hours=9))),
    ],
)
def test_a_time_becomes_utc(cell):
    assert to_moment(cell) == datetime(2024, 1, 31, 15, 30)


def test_a_zone_without_a_time():
    assert to_moment("2024/1/31 +09:00") == datetime(2024, 1, 30, 15)
    assert to_moment("31 Jan 2024 -0500") == datetime(2024, 1, 31, 5)


@pytest.mark.parametrize(
    ("cell", "date_format"),
    [
        ("03/04/2024", "%d/%m/%Y"),
        ("04/03/24", "%m/%d/%y"),
        (1712102400, "unix"),
        ("1712102400000", "unix-ms"),
        (45385.0, "excel"),
    ],
)
def test_a_stated_format(cell, date_format):
    assert to_moment(cell, date_format) == datetime(2024, 4, 3)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("03/04/2024", "may be March 4 or April 3. Pass --date-format"),
        ("45385", "unix, unix-ms or excel"),
        ("2024-01-31 10:00 CST", "zone that is not known"),
        ("24/1/31", "not a date"),
        ("2024-02-30", "not a date"),
        ("2024-01-31-05", "not a date"),
        ("yesterday", "not a date"),
    ],
)
def test_a_doubtful_date_is_refused(cell, cause):
    with pytest.raises(BadValueError, match=cause):
        to_moment(cell)


def test_the_refusal_names_line_column_and_value(refusal, save):
    path = save("body,published_at\na,\nb,03/04/2024\n")
    assert refusal("articles", path).startswith(f'{path}, line 3: published_at "03/04/2024" may be')


def test_a_frames_zoned_and_missing_times(load):
    times = pd.to_datetime(["2024-01-31 09:00:00.000000001", None]).tz_localize("Asia/Tokyo")
    frame = pd.DataFrame({"body": ["a", "b"], "published_at": times})
    for source in (frame, frame.to_dict("records")):
        assert load("articles", source).values("published_at") == [datetime(2024, 1, 31), None]
